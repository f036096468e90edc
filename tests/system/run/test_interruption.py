"""A run that is cut short must not leave result files that read as a pass."""

import json
import signal

import pytest
from junitparser import JUnitXml

from commands import TIME_LIMIT, convdv, started, wait_for
from convdv_golden import make_job, save_job
from small_device import DEVICE, KEYS, write_adapter

# While there is a file named `stall`, the second job says so there and waits.
STALLS_ON_REQUEST = """\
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


def not_run_and_errors(out):
    (suite,) = JUnitXml.fromfile(str(out / "results.xml"))
    return json.loads((out / "results.json").read_text()).get("not_run"), suite.errors


@pytest.mark.parametrize(
    ("command", "stop"),
    [
        ("sim", signal.SIGTERM),
        pytest.param("run", signal.SIGKILL, marks=pytest.mark.slow),
        pytest.param("sim", signal.SIGKILL, marks=pytest.mark.slow),
        pytest.param("profile", signal.SIGKILL, marks=pytest.mark.slow),
    ],
)
def test_a_run_that_is_cut_short_is_no_pass(command, stop, tmp_path):
    write_adapter(tmp_path, STALLS_ON_REQUEST)
    for c in (1, 2):
        save_job(tmp_path / f"jobs/{c}.toml", make_job(**KEYS | {"c": c}))
    arguments = [*COMMANDS[command], *DEVICE, "--out=out"]
    assert convdv(*arguments, cwd=tmp_path).status == 0
    assert not_run_and_errors(tmp_path / "out") == (None, 0)

    flag = tmp_path / "stall"
    flag.touch()
    with started(*arguments, cwd=tmp_path) as process:
        wait_for(flag.read_text, process)
        process.send_signal(stop)
        process.wait(TIME_LIMIT)
    assert not_run_and_errors(tmp_path / "out") in ((1, 1), (2, 1))
