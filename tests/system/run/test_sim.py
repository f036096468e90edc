"""`convdv sim`."""

import os
import pty
from contextlib import suppress

import pytest
import pywellen

from commands import TIME_LIMIT, convdv, entries, started, statuses
from small_device import DEVICE, EXAMPLE, write_adapter
from usual_tests import USUAL_TESTS

SMALL = ("sim", "conv_fprop", "--count=2", f"--device={EXAMPLE / 'device.py'}")


def sim(test, out, *flags, count=12):
    return convdv("sim", test, "--config", "tiny", "--count", count, "--out", out, *flags)


@pytest.mark.nightly  # smoke runs them all too
@pytest.mark.parametrize("test", USUAL_TESTS)
def test_every_named_test_passes(test, tmp_path):
    count = min(15, USUAL_TESTS[test].count // 2 + 1)
    outcome = sim(test, tmp_path, count=count)
    assert outcome.status == 0, outcome.out
    assert statuses(tmp_path) == ["passed"] * count
    assert all(entry["cycles"] > 0 and entry["bytes_written"] > 0 for entry in entries(tmp_path))


def test_one_seed_reproduces_every_cycle(tmp_path):
    for folder, seed in (("a", 7), ("b", 7), ("c", 8)):
        assert sim("conv_fprop", tmp_path / folder, "--seed", seed, count=6).status == 0
    assert entries(tmp_path / "a") == entries(tmp_path / "b") != entries(tmp_path / "c")


@pytest.mark.slow
def test_the_python_memory_passes_the_same_jobs(tmp_path):
    for memory in ("hdl", "python"):
        assert sim("conv_fprop", tmp_path / memory, "--memory", memory, count=6).status == 0
    hdl, python = entries(tmp_path / "hdl"), entries(tmp_path / "python")
    assert [entry["bytes_written"] for entry in hdl] == [entry["bytes_written"] for entry in python]
    assert [entry["cycles"] for entry in hdl] != [entry["cycles"] for entry in python]


def test_a_test_that_compares_nothing_fails(tmp_path):
    outcome = sim("conv_fprop", tmp_path, count=0)
    assert outcome.status == 1
    assert "nothing was compared" in outcome.out
    assert "compared nothing" in (tmp_path / "results.xml").read_text()


@pytest.mark.slow
def test_waves_hold_the_device(tmp_path):
    assert convdv(*SMALL, "--waves", "--out", tmp_path).status == 0
    waves = pywellen.Waveform(str(tmp_path / "waves.fst"))
    row_ends = [value for _, value in waves["line_buffer_conv.m_axis_tlast"].tv]
    assert row_ends[-4:] in ([1, 0, 1, 0], [0, 1, 0, 1])


@pytest.mark.slow
def test_a_terminal_gets_a_bar_and_a_log_gets_plain_lines(tmp_path):
    assert "\x1b" not in convdv(*SMALL, "--out", tmp_path).out
    ours, theirs = pty.openpty()
    with started(*SMALL, "--out", tmp_path, stdout=theirs, env=os.environ | {"TERM": "xterm"}) as process:
        os.close(theirs)
        shown = b""
        with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):  # it raises once the command has ended
            while more := terminal.read(1 << 16):
                shown += more
        assert process.wait(TIME_LIMIT) == 0
    assert "of 2 jobs" in shown.decode(errors="replace")


WRONG_AFTER_RELU = """\
    was_relu = False

    async def run(self, job, inputs, pauses):
        out = (await super().run(job, inputs, pauses))["out"]
        error = 1 if self.was_relu else 0
        self.was_relu = job.relu
        return {"out": out + error}
"""


@pytest.mark.slow
def test_several_workers_find_the_same_failures_that_need_the_job_before(tmp_path):
    write_adapter(tmp_path, WRONG_AFTER_RELU)
    for workers in (1, 4):
        flags = ("--count=8", "--seed=2", f"--workers={workers}", f"--out={workers}")
        convdv("sim", "conv_fprop", *flags, *DEVICE, cwd=tmp_path)
    assert entries(tmp_path / "1") == entries(tmp_path / "4")

    first_of_partitions = entries(tmp_path / "4")[2::2]
    failed = [entry["job"] for entry in first_of_partitions if entry["status"] == "failed"]
    assert failed, "no failure lies at the start of a partition"
    for job in failed:
        assert convdv("run", f"4/failures/{job}/job.toml", *DEVICE, cwd=tmp_path).status == 1
