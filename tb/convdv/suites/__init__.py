"""The named tests. Every `RandomJobsTest` in a module of this package, or in a device's adapter, is found by itself."""

import importlib
import pkgutil
from pathlib import Path

from ..devices import Device
from ..devices.adapter import adapter_module, defined_in
from ..errors import SetupError, note, suggest
from ..sim.bench import Bench
from ..stimulus.tests import RandomJobsTest, RandomRecipe, is_users


def all_tests(adapter: Path | None = None) -> dict[str, type[RandomJobsTest]]:
    modules = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
    modules += [adapter_module(adapter.absolute())] if adapter else []
    tests = (test for module in modules for test in defined_in(module) if issubclass(test, RandomJobsTest))
    return {test.name(): test for test in tests if not test.__name__.startswith("_")}


def find_test(name: str, adapter: Path | None = None) -> type[RandomJobsTest]:
    tests = all_tests(adapter)
    if name.lower() not in tests:
        raise SetupError(f"unknown test '{name}'{suggest(name, tests)}")
    return tests[name.lower()]


def tests_for(bench: Bench) -> dict[str, type[RandomJobsTest]]:
    """Those that can draw jobs within the device's limits."""
    device, tests = bench.load_device(), all_tests(bench.device)
    return {name: test for name, test in tests.items() if not bench.device or _suits(test, device)}


def _suits(test: type[RandomJobsTest], device: Device) -> bool:
    try:
        for number in range(1, 6):
            RandomRecipe(test, 1, number).load(device)
    except SetupError as error:
        if is_users(test):  # it was meant to run
            note(f"the test {test.name()} is left out: {error}")
        return False
    return True
