"""Devices without RTL, for tests of what happens before a simulator starts."""

from pathlib import Path

from convdv import StreamingDevice
from convdv.testlib.discovery import all_tests
from convdv.testlib.suitability import select


def device_with(limits, base=StreamingDevice, **members):
    return type("Block", (base,), {"top": "block", "sources": [], "limits": limits, **members})("default", Path())


def cases(test, device, count=None, seed=1):
    """A test's cases: as many as a run has, unless `count` says."""
    test = all_tests().get(test, test)
    count = count or (len(test.tour(device).stops) if hasattr(test, "tour") else test.count)
    return [spec.load(device) for spec in test.specs(seed, count)]


def smoke_cases(device, seed=1):
    """What `convdv regress` runs on a device without a plan, by test."""
    built_in = {name: test for name, test in all_tests().items() if test.__module__.startswith("convdv.")}
    tests = select({name: test for name, test in built_in.items() if name != "every_triple"}, device).suited
    return {name: cases(test, device, seed=seed) for name, test in tests.items()}
