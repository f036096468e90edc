import re

import pytest
from junitparser import JUnitXml

from commands import convdv, entries
from planted import BUGS, plant


@pytest.mark.parametrize("name", BUGS)
def test_a_planted_bug_fails_and_replays(name, tmp_path):
    rtl = plant(name, tmp_path)
    failed = convdv("sim", BUGS[name].test, "--config", "tiny", "--rtl", rtl, "--count", 40, "--out", tmp_path / "out")
    assert failed.status == 1
    summaries = re.findall(r"^FAIL \w+ job \d+ of 40: (.*)$", failed.out, re.MULTILINE)
    assert any(re.search(BUGS[name].says, summary) for summary in summaries), failed.out
    assert JUnitXml.fromfile(str(tmp_path / "out/results.xml")).failures == len(summaries)

    arguments = [argument for argument in failed.replay_arguments if argument != "--waves"]
    replayed = convdv(*arguments, "--out", tmp_path / "again")
    assert replayed.status == 1
    assert entries(tmp_path / "again")[0]["message"] == summaries[0]
