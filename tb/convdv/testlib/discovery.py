"""The named tests. Every test in `convdv.suites`, or in a device's adapter, is found by itself."""

import importlib
import pkgutil
from pathlib import Path
from types import ModuleType

from convdv.core.errors import SetupError, note, suggest
from convdv.device.adapter import adapter_module, default_device, defined_in, device_class, imported_by
from convdv.device.misspellings import misspelt_member

from .named import NamedTest, is_users
from .random_test import RandomJobsTest

Test = type[NamedTest]


def all_tests(adapter: Path | None = None) -> dict[str, Test]:
    """Of two with one name, the adapter's own goes before one that it imports, and either before convdv's."""
    suites = importlib.import_module("convdv.suites")
    modules = [
        importlib.import_module(f"{suites.__name__}.{found.name}") for found in pkgutil.iter_modules(suites.__path__)
    ]
    device = device_class(adapter.absolute()) if adapter else default_device()
    modules += map(importlib.import_module, device.test_modules)
    found = [test for module in modules for test in _tests(defined_in(module))]
    if adapter:
        found += [*imported_tests(adapter), *_tests(defined_in(adapter_module(adapter.absolute())))]
    tests: dict[str, Test] = {}
    for test in found:
        if is_users(test) and (fault := misspelt_member(test, _members_for(test), {})):
            raise SetupError(f"{adapter}: {test.__name__}{fault}")
        if (hidden := tests.get(test.name(), test)) is not test:
            note(f"{adapter}: {_origin(test)} hides {_origin(hidden)}: both are named {test.name()}; rename one")
        tests[test.name()] = test
    return tests


def imported_tests(adapter: Path) -> list[Test]:
    """Those that it imports by name, and those of the modules that it imports."""
    module = adapter_module(adapter.absolute())
    others = [it for name, it in vars(module).items() if isinstance(it, ModuleType) and not name.startswith("_")]
    classes = [*(member for other in others for member in defined_in(other)), *imported_by(module)]
    return [test for test in _tests(classes) if is_users(test) and not _is_only_a_base(test)]


def find_test(name: str, adapter: Path | None = None) -> Test:
    tests = all_tests(adapter)
    if not (test := tests.get(name) or tests.get(name.lower())):
        raise SetupError(f"unknown test '{name}'{suggest(name, tests)}")
    return test


def _members_for(test: Test) -> set[str]:
    """Return the names that convdv and pyuvm read of a test."""
    bases = [base for base in test.__mro__ if base.__module__.startswith(("convdv.", "pyuvm."))]
    annotated = (name for base in bases for name in vars(base).get("__annotations__", ()))
    return {*annotated, *(name for base in bases for name in vars(base))}


def _tests(classes: list[type]) -> list[Test]:
    return [test for test in classes if issubclass(test, NamedTest) and not test.__name__.startswith("_")]


def _is_only_a_base(test: Test) -> bool:
    draws = any(hasattr(test, name) for name in ("jobs", "length", "sequence"))
    draws |= issubclass(test, RandomJobsTest) and test.case is not RandomJobsTest.case
    return not draws and bool(test.__subclasses__())


def _origin(test: Test) -> str:
    if not is_users(test):
        return f"convdv's {test.__name__}"
    return test.__name__ if test.__module__.startswith("convdv_adapter_") else f"{test.__module__}.{test.__name__}"
