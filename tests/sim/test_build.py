"""Cached builds, on a module that prints one number."""

import logging
import os
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from uuid import uuid4

import pytest

from convdv.core.errors import SetupError
from convdv.design.snapshot import take_snapshot
from convdv.simulators.cocotb_env import cocotb_environment
from convdv.simulators.interface import BuildSpec
from convdv.simulators.verilator import build as builder
from convdv.simulators.verilator.build import build
from convdv.tools.cache import entry_for
from convdv.tools.toolchain import verilator

MODULE = """\
`include "offset.svh"
module answer #(parameter int Value = 1) (output int value_o);
  assign value_o = Value + `OFFSET;
endmodule
"""
MAIN = """\
#include <cstdio>
#include "Vtop.h"
int main() { Vtop top; top.eval(); std::printf("%d", top.value_o); }
"""
BENCH = """\
import ctypes, pathlib, cocotb
from cocotb.triggers import Timer

@cocotb.test()
async def read(dut):
    await Timer(1, "ns")
    pathlib.Path("seen").write_text(f"{int(dut.value_o.value)} {ctypes.CDLL(None).seven()}")
"""


def write_design(folder: Path) -> BuildSpec:
    (folder / "headers").mkdir(parents=True)
    (folder / "headers/offset.svh").write_text("`define OFFSET 40\n")
    (folder / "the answer.sv").write_text(MODULE)
    (folder / "main.cpp").write_text(MAIN)
    flags = (f"+incdir+{folder / 'headers'}",)
    return BuildSpec("answer", (folder / "the answer.sv",), {"Value": 2}, flags, main=folder / "main.cpp")


def append(path: Path, text: str) -> None:
    path.write_text(path.read_text() + text)


@pytest.fixture
def spec(tmp_path):
    return write_design(tmp_path / "with a space")


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """Gives builds an empty cache and no compiler, and lists the folders that they were compiled into."""
    folders = []

    def compile_nothing(folder, *_):
        folders.append(folder)
        (folder / "Vtop").touch(0o755)
        (folder / "outside.json").write_text("{}")

    monkeypatch.setattr(builder, "entry_for", lambda section, key: tmp_path / section / entry_for(section, key).name)
    monkeypatch.setattr(builder, "compile_into", compile_nothing)
    return folders


def test_two_processes_share_one_build_from_a_path_with_spaces(spec, capfd):
    append(spec.sources[0], f"// {uuid4()}\n")
    announce = partial(logging.basicConfig, level="INFO")
    with ProcessPoolExecutor(2, get_context("spawn"), announce) as pool:
        first, second = pool.map(build, [spec, spec])
    assert first == second
    assert capfd.readouterr().err.count("Building answer") == 1
    assert subprocess.check_output([first], text=True) == "42"
    assert {path.name for path in first.parent.iterdir()} == {"Vtop", "Vtop.sha256", "build.log", "outside.json"}
    shutil.rmtree(first.parent)


@pytest.mark.nightly
def test_cocotb_drives_a_build_with_waves_and_coverage(spec, tmp_path, monkeypatch):
    (tmp_path / "seven.cpp").write_text('extern "C" int seven() { return 7; }\n')
    (tmp_path / "answer_bench.py").write_text(BENCH)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("COCOTB_TEST_FILTER", "left_over")
    sources, flags = (*spec.sources, tmp_path / "seven.cpp"), (*spec.flags, "--public-flat-rw")
    executable = build(replace(spec, sources=sources, flags=flags, main=None, waves=True, coverage=True))
    subprocess.run([executable, "--trace"], cwd=tmp_path, env=cocotb_environment("answer", "answer_bench"), check=True)
    assert (tmp_path / "seen").read_text() == "42 7"
    assert (tmp_path / "dump.fst").stat().st_size
    assert (tmp_path / "coverage.dat").stat().st_size


def test_a_copy_of_the_tree_hits_the_cache(spec, compiled, tmp_path):
    assert build(spec) == build(spec) == build(write_design(tmp_path / "copy"))
    assert len(compiled) == 1


def test_every_ingredient_changes_the_key(spec, compiled, monkeypatch):
    source = spec.sources[0]
    build(spec)
    changes = [
        {"top": "other"},
        {"sources": (Path(shutil.copy(source, source.with_name("renamed.sv"))),)},
        {"parameters": {"Value": 3}},
        {"flags": (*spec.flags, "-DMORE")},
        {"waves": True},
        {"coverage": True},
        {"main": None},
    ]
    for change in changes:
        build(replace(spec, **change))
    for file in (source, spec.main, source.parent / "headers/offset.svh"):
        append(file, "// edited\n")
        build(spec)
    monkeypatch.setattr(builder, "verilator", lambda: replace(verilator(), version="9.000"))
    build(spec)
    build(replace(spec, main=None))
    monkeypatch.setattr(builder, "version", lambda _: "9.0")
    build(replace(spec, main=None))
    assert len(set(compiled)) == 1 + len(changes) + 3 + 3


def test_the_least_recently_used_build_is_pruned(spec, compiled, monkeypatch):
    monkeypatch.setattr(builder, "KEPT_BUILDS", 2)
    oldest, unused = build(spec), build(replace(spec, waves=True))
    os.utime(oldest.parent, (1, 1))
    os.utime(unused.parent, (2, 2))
    build(spec)
    build(replace(spec, coverage=True))
    assert oldest.exists()
    assert not unused.parent.exists()


@pytest.mark.parametrize("broken", ["the answer.sv", "main.cpp"])
def test_a_compile_error_names_the_original_file_and_the_log(spec, broken):
    file = spec.main.with_name(broken)
    file.write_text("nonsense here;;(\n" + file.read_text())
    with pytest.raises(SetupError) as raised:
        build(spec)
    assert f"{file}:1:" in str(raised.value)
    log = Path(str(raised.value).split()[-1])
    assert list(log.parent.iterdir()) == [log]


def test_a_missing_source_or_include_folder_is_named(spec):
    with pytest.raises(SetupError, match=r"absent\.sv"):
        build(replace(spec, sources=(Path("absent.sv"),)))
    with pytest.raises(SetupError, match="include folder absent"):
        build(replace(spec, flags=("-Iabsent",)))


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
    assert subprocess.check_output([build(spec)], text=True) == "52"
    c_header.write_text("#define MORE 100\n")
    assert subprocess.check_output([build(spec)], text=True) == "152"
    shutil.rmtree(executable.parent)


def test_only_what_a_source_can_use_of_an_include_folder_changes_the_key(spec, compiled):
    folder = spec.main.parent / "headers"
    append(folder / "offset.svh", '`include "more/first.def"\n')
    (folder / "more").mkdir()
    (folder / "more/first.def").write_text('`include "second.txt"\n')
    (folder / "second.txt").touch()
    build(spec)
    (folder / "sim.log").write_text("a run's log")
    build(spec)
    assert len(compiled) == 1
    append(folder / "second.txt", "// edited\n")
    build(spec)
    assert len(compiled) == 2


def test_a_header_whose_name_a_macro_builds_is_taken(spec):
    (spec.main.parent / "headers/sizes.def").touch()
    append(spec.sources[0], '`define NAME(stem) `"stem.def`"\n`include `NAME(sizes)\n')
    assert "include0/sizes.def" in take_snapshot(spec.sources, spec.flags).contents


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(b"\0"),
        lambda file: file.chmod(0o644),
        lambda file: file.with_name("outside.json").write_text("[]"),
    ],
    ids=["contents", "mode", "record"],
)
def test_a_damaged_build_is_compiled_again(spec, compiled, damage):
    executable = build(spec)
    damage(executable)
    build(spec)
    assert len(compiled) == 2


def test_a_read_only_cache_serves_what_it_has_and_says_what_to_do_about_the_rest(spec, compiled, tmp_path):
    executable = build(spec)
    code = f"""
import pickle, sys
from convdv.simulators.verilator import build as builder
usual = builder.entry_for
builder.entry_for = lambda section, key: builder.Path({str(tmp_path)!r}) / section / usual(section, key).name
for spec in pickle.load(sys.stdin.buffer):
    print(builder.build(spec))
"""
    # Permission bits bind root only once it has given up its capabilities.
    bound = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    subprocess.run(["chmod", "-R", "a-w", tmp_path / "builds"], check=True)
    specs = pickle.dumps([spec, replace(spec, waves=True)])
    done = subprocess.run([*bound, sys.executable, "-c", code], input=specs, capture_output=True, check=False)
    subprocess.run(["chmod", "-R", "u+w", tmp_path / "builds"], check=True)
    assert done.stdout.decode() == f"{executable}\n", done.stderr
    assert b"set CONVDV_CACHE to a folder that you can write" in done.stderr


def test_the_design_alone_is_compiled_at_the_chosen_level(spec, compiled, monkeypatch):
    monkeypatch.delenv("CONVDV_OPTIMISE", raising=False)
    usual = build(spec)
    monkeypatch.setenv("CONVDV_OPTIMISE", "2")
    assert build(spec) == usual

    monkeypatch.setenv("CONVDV_OPTIMISE", "0")
    assert build(spec) != usual
    assert {"OPT_FAST=-O0", "OPT_GLOBAL=-O2"} <= set(builder._optimisation())

    monkeypatch.setenv("CONVDV_OPTIMISE", "fast")
    with pytest.raises(SetupError, match="CONVDV_OPTIMISE is 'fast', but must be one of 0, 1, 2, 3, s"):
        build(spec)
