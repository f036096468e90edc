"""The sound device passes a few jobs of each kind, and each of its scenarios, in its smallest configuration."""

import pytest

from commands import convdv


def test_small_jobs_take_their_recorded_cycles_and_traffic(tmp_path):
    outcome = convdv("sim", "exact_counts", "--config=tiny", "--no-debug", "--out", tmp_path)
    assert outcome.status == 0, outcome


@pytest.mark.parametrize(
    ("test", "count"),
    [
        ("registers", 1),
        ("quantised_faults", 5),
        ("start_while_busy", 1),
        ("host_races", 3),
        ("aborts", 1),
        ("random_setups", 1),
    ],
)
def test_the_scenarios_pass(test, count, tmp_path):
    outcome = convdv("sim", test, "--config=tiny", f"--count={count}", "--no-debug", "--out", tmp_path)
    assert outcome.status == 0, outcome
