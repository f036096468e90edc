"""Runs a test up to its first failure, in this process. That saves the command's search for earlier jobs."""

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.run.launch import simulate
from convdv.testlib.discovery import find_test


def first_failure(adapter, test, folder, count=20, **settings):
    """Return the summary of the first failure among so many jobs of seed 1, or "" if all pass."""
    cases = find_test(test, adapter).specs(1, count)
    request = SimRequest(SimConfig(device=adapter, test=test, **settings), cases, most_failures=1)
    results = list(simulate(request, folder))
    assert results[-1].failure or len(results) >= count
    return results[-1].failure.summary if results[-1].failure else ""
