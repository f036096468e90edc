"""Real builds of a module that prints one number."""

import logging
import shutil
import subprocess
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from uuid import uuid4

import pytest

from convdv.core.errors import SetupError
from convdv.simulators.cocotb_env import cocotb_environment
from convdv.simulators.verilator.build import build
from system.simulators.designs import MAIN, MODULE, append, write_design

BENCH = """\
import ctypes, pathlib, cocotb
from cocotb.triggers import Timer

@cocotb.test()
async def read(dut):
    await Timer(1, "ns")
    pathlib.Path("seen").write_text(f"{int(dut.value_o.value)} {ctypes.CDLL(None).seven()}")
"""


@pytest.fixture
def spec(tmp_path):
    return write_design(tmp_path / "with a space")


@pytest.mark.slow
def test_two_processes_share_one_build_from_a_path_with_spaces(spec, capfd):
    append(spec.sources[0], f"// {uuid4()}\n")
    announce = partial(logging.basicConfig, level="INFO")
    with ProcessPoolExecutor(2, get_context("spawn"), announce) as pool:
        first, second = pool.map(build, [spec, spec], timeout=600)
    assert first == second
    assert capfd.readouterr().err.count("Building answer") == 1
    assert subprocess.check_output([first], text=True, timeout=60) == "42"
    assert {path.name for path in first.parent.iterdir()} == {"Vtop", "Vtop.sha256", "build.log", "outside.json"}
    shutil.rmtree(first.parent)


@pytest.mark.slow
def test_cocotb_drives_a_build_with_waves_and_coverage(spec, tmp_path, monkeypatch):
    (tmp_path / "seven.cpp").write_text('extern "C" int seven() { return 7; }\n')
    (tmp_path / "answer_bench.py").write_text(BENCH)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("COCOTB_TEST_FILTER", "left_over")
    sources, flags = (*spec.sources, tmp_path / "seven.cpp"), (*spec.flags, "--public-flat-rw")
    executable = build(replace(spec, sources=sources, flags=flags, main=None, waves=True, coverage=True))
    subprocess.run(
        [executable, "--trace"], cwd=tmp_path, env=cocotb_environment("answer", "answer_bench"), check=True, timeout=60
    )
    assert (tmp_path / "seen").read_text() == "42 7"
    assert (tmp_path / "dump.fst").stat().st_size
    assert (tmp_path / "coverage.dat").stat().st_size


@pytest.mark.parametrize("broken", ["the answer.sv", "main.cpp"])
def test_a_compile_error_names_the_original_file_and_the_log(spec, broken):
    file = spec.main.with_name(broken)
    file.write_text("nonsense here;;(\n" + file.read_text())
    with pytest.raises(SetupError) as raised:
        build(spec)
    assert f"{file}:1:" in str(raised.value)
    log = Path(str(raised.value).split()[-1])
    assert list(log.parent.iterdir()) == [log]


@pytest.mark.slow
def test_an_edit_to_a_file_that_is_read_by_its_absolute_path_is_seen(spec, tmp_path):
    header, c_header = (tmp_path / "else where" / name for name in ("offset.svh", "more.h"))
    header.parent.mkdir()
    header.write_text("`define OFFSET 40\n")
    c_header.write_text("#define MORE 0\n")
    spec.sources[0].write_text(MODULE.replace("offset.svh", str(header)))
    spec.main.write_text(f'#include "{c_header}"\n' + MAIN.replace("top.value_o", "top.value_o + MORE"))

    executable = build(spec)
    built = executable.stat().st_mtime_ns
    assert build(spec).stat().st_mtime_ns == built
    header.write_text("`define OFFSET 50\n")
    assert subprocess.check_output([build(spec)], text=True, timeout=60) == "52"
    c_header.write_text("#define MORE 100\n")
    assert subprocess.check_output([build(spec)], text=True, timeout=60) == "152"
    shutil.rmtree(executable.parent)
