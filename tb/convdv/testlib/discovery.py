"""Finds the named tests: those in `convdv.ops` and `convdv.suites`, and those of a device's adapter."""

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
_PACKAGES = ("convdv.ops", "convdv.suites")  # they lie above this one, so they are imported by name


def all_tests(adapter: Path | None = None) -> dict[str, Test]:
    """Return the tests of an adapter's device, or of the default one, by name.

    Of two with one name, the adapter's own goes before one that it imports, and either before convdv's.
    """
    modules = [module for package in _PACKAGES for module in _modules_in(package)]
    device = device_class(adapter.absolute()) if adapter else default_device()
    modules += map(importlib.import_module, device.test_modules)
    found = [test for module in modules for test in _tests(defined_in(module))]
    if adapter:
        found += [*imported_tests(adapter), *_tests(defined_in(adapter_module(adapter.absolute())))]
    tests: dict[str, Test] = {}
    for test in found:
        if is_users(test) and (fault := misspelt_member(test, _members_for(test), {})):
            raise SetupError(f"{adapter}: {test.__name__}{fault}")
        hidden = tests.get(test.name(), test)
        if hidden is not test:
            note(f"{adapter}: {_origin(test)} hides {_origin(hidden)}: both are named {test.name()}; rename one")
        tests[test.name()] = test
    return tests


def imported_tests(adapter: Path) -> list[Test]:
    """Return the user's tests that an adapter imports by name, and those of the modules that it imports."""
    module = adapter_module(adapter.absolute())
    public = [member for name, member in vars(module).items() if not name.startswith("_")]
    others = [member for member in public if isinstance(member, ModuleType)]
    classes = [*(member for other in others for member in defined_in(other)), *imported_by(module)]
    return [test for test in _tests(classes) if is_users(test) and not _is_only_a_base(test)]


def find_test(name: str, adapter: Path | None = None) -> Test:
    """Return the test of this name, or raise SetupError."""
    tests = all_tests(adapter)
    if not (test := tests.get(name) or tests.get(name.lower())):
        raise SetupError(f"unknown test '{name}'{suggest(name, tests)}")
    return test


def _modules_in(package: str) -> list[ModuleType]:
    found = pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")
    return [importlib.import_module(module.name) for module in found]


def _members_for(test: Test) -> set[str]:
    """Return the names that convdv and pyuvm read of a test."""
    bases = [base for base in test.__mro__ if base.__module__.startswith(("convdv.", "pyuvm."))]
    annotated = (name for base in bases for name in vars(base).get("__annotations__", ()))
    return {*annotated, *(name for base in bases for name in vars(base))}


def _tests(classes: list[type]) -> list[Test]:
    return [test for test in classes if issubclass(test, NamedTest) and not test.__name__.startswith("_")]


def _is_only_a_base(test: Test) -> bool:
    """Return whether a class has subclasses, and makes no jobs itself."""
    declares_jobs = any(hasattr(test, name) for name in ("jobs", "length", "sequence"))
    makes_own_cases = issubclass(test, RandomJobsTest) and test.case is not RandomJobsTest.case
    return bool(test.__subclasses__()) and not (declares_jobs or makes_own_cases)


def _origin(test: Test) -> str:
    """Return a test's class as a message names it."""
    if not is_users(test):
        return f"convdv's {test.__name__}"
    return test.__name__ if test.__module__.startswith("convdv_adapter_") else f"{test.__module__}.{test.__name__}"
