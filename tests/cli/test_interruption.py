"""A run that is cut short must not leave result files that read as a pass."""

import json
import signal
import subprocess
import time

import pytest
from junitparser import JUnitXml

from commands import CHECKOUT, CONVDV, convdv
from convdv_golden import make_job, save_job

EXAMPLE = CHECKOUT / "tests/pin_driven"
# The example's adapter, but while there is a file named `stall`, the second job says so there and waits.
ADAPTER = """\
import pathlib, sys, time
sys.path.append({example!r})
from device import LineBuffer

class Stalling(LineBuffer):
    jobs = 0

    async def run(self, job, inputs, pauses):
        self.jobs += 1
        flag = pathlib.Path(__file__).with_name("stall")
        if self.jobs == 2 and flag.exists():
            flag.write_text("waiting")
            while flag.exists():
                time.sleep(0.05)
        return await super().run(job, inputs, pauses)
"""
COMMANDS = {
    "sim": ("sim", "conv_fprop", "--count=2"),
    "run": ("run", "jobs"),
    "profile": ("profile", "--from", "jobs"),
}


@pytest.mark.parametrize(
    ("command", "stop"), [("sim", signal.SIGTERM), *((command, signal.SIGKILL) for command in COMMANDS)]
)
def test_a_run_that_is_cut_short_is_no_pass(command, stop, tmp_path):
    (tmp_path / "stalling.py").write_text(ADAPTER.format(example=str(EXAMPLE)))
    for c in (1, 2):
        job = make_job(op="conv_fprop", n=1, c=c, k=1, size=[4, 4], filter=3, dtype="int8")
        save_job(tmp_path / f"jobs/{c}.toml", job)
    arguments = [*COMMANDS[command], "--device=stalling.py", f"--rtl={EXAMPLE}", "--out=out"]

    def left_and_errors():
        suite = next(iter(JUnitXml.fromfile(str(tmp_path / "out/results.xml"))))
        return json.loads((tmp_path / "out/results.json").read_text()).get("not_run"), suite.errors

    assert convdv(*arguments, cwd=tmp_path).status == 0
    assert left_and_errors() == (None, 0)

    flag = tmp_path / "stall"
    flag.touch()
    with subprocess.Popen([CONVDV, *arguments], cwd=tmp_path) as process:
        while not flag.read_text():
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(stop)
    flag.unlink()
    assert left_and_errors() in ((1, 1), (2, 1))
