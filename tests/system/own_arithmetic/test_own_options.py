"""A device with options, an array and a result of its own, ranker.py, through the commands."""

import json
from pathlib import Path

import pytest

from commands import convdv

RANKER = Path(__file__).with_name("ranker.py")


@pytest.fixture(scope="module")
def smallest(tmp_path_factory):
    """Return the minimised job of a failure that only `leak = 3` shows."""
    out = tmp_path_factory.mktemp("leaky")
    outcome = convdv("sim", "leaky", "--device", RANKER, "--config", "bug", "--out", out)
    assert outcome.status == 1, outcome
    assert "is no key" not in outcome.err
    return next(out.glob("failures/*/min.toml"))


def test_the_sound_device_passes(tmp_path):
    outcome = convdv("sim", "conv_fprop", "--device", RANKER, "--out", tmp_path)
    assert outcome.status == 0, outcome
    assert "is no key" not in outcome.err


@pytest.mark.slow
def test_a_minimised_failure_keeps_its_option_and_replays(smallest, tmp_path):
    assert "leak = 3" in smallest.read_text()
    outcome = convdv("run", smallest, "--device", RANKER, "--out", tmp_path, "--no-debug")
    assert outcome.status == 1, outcome
    assert "is no key" not in outcome.err


def test_vectors_have_the_option_and_the_array(smallest, tmp_path):
    outcome = convdv("vectors", smallest, "--device", RANKER, "--out", tmp_path)
    assert outcome.status == 0, outcome
    assert "is no key" not in outcome.err
    assert json.loads((tmp_path / "min/index.json").read_text())["job"]["leak"] == 3
    assert (tmp_path / "min/levels.hex").exists()


def test_the_job_opens_only_with_its_device(smallest, tmp_path):
    outcome = convdv("run", smallest, "--on", "golden", "--out", tmp_path)
    assert outcome.status == 2
    assert "give its adapter with --device" in outcome.out + outcome.err
