"""Devices without RTL, for tests of what happens before a simulator starts."""

from functools import cache
from pathlib import Path

import pytest

from convdv import StreamingDevice
from convdv.testlib.discovery import all_tests
from convdv.testlib.named import is_users
from convdv.testlib.suitability import select

_default_tests = cache(all_tests)


def device_with(limits, base=StreamingDevice, **members):
    """Return a device that has these limits and members, and nothing else."""
    return type("Block", (base,), {"top": "block", "sources": [], "limits": limits, **members})("default", Path())


def cases(test, device, count=None, seed=1):
    """Return the cases of a test, or of its name: as many as a run has, unless `count` says."""
    test = _default_tests().get(test, test)
    count = count or (len(test.tour(device).stops) if hasattr(test, "tour") else test.count)
    return [spec.load(device) for spec in test.specs(seed, count)]


def smoke_tests(device):
    """Return the tests that `convdv regress` runs on a device without a plan, by name."""
    built_in = {name: test for name, test in _default_tests().items() if not is_users(test)}
    del built_in["every_triple"]
    return select(built_in, device).suited


def smoke_cases(device, seed=1, count=None):
    """Return the cases of those tests, by name: as many as a run has, unless `count` says."""
    return {name: cases(test, device, count, seed) for name, test in smoke_tests(device).items()}


def slow(*values, **options):
    """Return a parameter of a test that `make test` leaves to CI."""
    return pytest.param(*values, marks=pytest.mark.slow, **options)


def nightly(*values, **options):
    """Return a parameter of a test that only the nightly run has."""
    return pytest.param(*values, marks=pytest.mark.nightly, **options)
