import os
import pty
import subprocess

import pytest
import pywellen

from commands import CONVDV, convdv, entries
from convdv.testlib.discovery import all_tests


def sim(test, out, *flags, count=12):
    return convdv("sim", test, "--config", "tiny", "--count", count, "--out", out, *flags)


@pytest.mark.nightly  # smoke runs them all too
@pytest.mark.parametrize("test", all_tests())
def test_every_named_test_passes(test, tmp_path):
    count = min(15, all_tests()[test].count // 2 + 1)
    outcome = sim(test, tmp_path, count=count)
    assert outcome.status == 0, outcome.out
    assert [entry["status"] for entry in entries(tmp_path)] == ["passed"] * count
    assert all(entry["cycles"] > 0 and entry["bytes_written"] > 0 for entry in entries(tmp_path))


def test_one_seed_reproduces_every_cycle(tmp_path):
    for folder, seed in (("a", 7), ("b", 7), ("c", 8)):
        assert sim("conv_fprop", tmp_path / folder, "--seed", seed).status == 0
    assert entries(tmp_path / "a") == entries(tmp_path / "b") != entries(tmp_path / "c")


def test_the_python_memory_passes_the_same_jobs(tmp_path):
    for memory in ("hdl", "python"):
        assert sim("conv_fprop", tmp_path / memory, "--memory", memory, count=6).status == 0
    hdl, python = entries(tmp_path / "hdl"), entries(tmp_path / "python")
    assert [entry["bytes_written"] for entry in hdl] == [entry["bytes_written"] for entry in python]
    assert [entry["cycles"] for entry in hdl] != [entry["cycles"] for entry in python]


def test_waves_hold_the_device(tmp_path):
    assert sim("conv_fprop", tmp_path, "--waves", count=2).status == 0
    waves = pywellen.Waveform(str(tmp_path / "waves.fst"))
    interrupt = waves["conv_accel_bench.u_device.irq_o"]
    assert [value for _, value in interrupt.tv][-4:] == [1, 0, 1, 0]


def test_a_test_that_compares_nothing_fails(tmp_path):
    outcome = sim("conv_fprop", tmp_path, count=0)
    assert outcome.status == 1
    assert "nothing was compared" in outcome.out
    assert "compared nothing" in (tmp_path / "results.xml").read_text()


def test_a_terminal_gets_a_bar_and_a_log_gets_plain_lines(tmp_path):
    assert "\x1b" not in sim("conv_fprop", tmp_path, count=2).out
    ours, theirs = pty.openpty()
    command = [CONVDV, "sim", "conv_fprop", "--config=tiny", "--count=2", "--out", tmp_path]
    subprocess.run(command, stdout=theirs, env=os.environ | {"TERM": "xterm"}, check=True)
    assert "of 2 jobs" in os.read(ours, 1 << 16).decode(errors="replace")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["conv_fporp"], "unknown test 'conv_fporp'; did you mean 'conv_fprop'?"),
        (["conv_fprop", "--config", "tinny"], "unknown configuration 'tinny'; did you mean 'tiny'?"),
        (["conv_fprop", "--rtl", "nowhere"], "nowhere/conv_accel.f"),
        (["conv_fprop", "--seed", "-1"], "--seed: must be a whole number"),
        (["conv_fprop", "--memory", "ram"], "--memory: invalid choice"),
    ],
)
def test_a_wrong_command_names_its_cause(arguments, cause, tmp_path):
    outcome = convdv("sim", *arguments, cwd=tmp_path)
    assert outcome.status == 2
    assert cause in outcome.err
    assert not list(tmp_path.iterdir())


def test_list_shows_each_test_with_its_docstring():
    lines = convdv("list").out.splitlines()
    assert [line.split()[0] for line in lines] == list(all_tests())
    assert all(len(line.split()) > 3 for line in lines)
