"""Replay files."""

import json

import pytest

from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case, Conditions, Predecessor
from convdv.core.errors import SetupError
from convdv.core.point import Point
from convdv.core.timing import BusTiming, Stall
from convdv.files.replay import read_replay, replay_path, save_case
from small_device import EXAMPLE, INPUTS, JOB

SIM_CONFIG = SimConfig(state_seed=7, test="conv_fprop", point=Point((("MaxWidth", 40),), latency=3), sim="icarus")
CONDITIONS = Conditions(
    seed=5,
    timing=BusTiming(r=Stall(0.5, 3), late_writes=True),
    addresses={"x": 64},
    reuses=Predecessor(4, {"x": 32}),
    keep=("a",),
    sequence=(1, 2),
)


@pytest.fixture
def job_file(tmp_path):
    sim_config = SIM_CONFIG.with_sources_of(SimConfig(device=EXAMPLE / "device.py"))
    save_case(tmp_path / "job.toml", Case("job", JOB, INPUTS, {}, CONDITIONS), sim_config)
    return tmp_path / "job.toml"


def test_what_is_saved_is_read_back(job_file):
    replay = read_replay(job_file)
    assert replay.sim_config == SIM_CONFIG
    assert replay.conditions == CONDITIONS


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"version": 2}, "reads version 1 of the format, not 2"),
        ({"sim": "vcs"}, "names the simulator 'vcs'"),
        ({"memory": "ram"}, "memory"),
        ({"alignment": "4"}, "alignment"),
        ({"alinement": 4}, "has the key 'alinement'"),
        ({"latency": 0}, "latency must be"),
    ],
)
def test_a_wrong_key_is_named(job_file, change, says):
    path = replay_path(job_file)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(SetupError, match=rf"job\.replay\.json: .*{says}"):
        read_replay(job_file)


@pytest.mark.parametrize("text", ["", "[]", "{}", "null"])
def test_a_file_that_is_no_replay_is_named(job_file, text):
    replay_path(job_file).write_text(text)
    with pytest.raises(SetupError, match=r"job\.replay\.json: "):
        read_replay(job_file)
