"""The named tests. Every `RandomJobsTest` in a module of this package is found by itself."""

import importlib
import pkgutil

from ..errors import SetupError, suggest
from ..stimulus.tests import RandomJobsTest


def all_tests() -> dict[str, type[RandomJobsTest]]:
    modules = [importlib.import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__)]
    return {
        member.name(): member
        for module in modules
        for name, member in vars(module).items()
        if isinstance(member, type) and issubclass(member, RandomJobsTest) and member.__module__ == module.__name__
        if not name.startswith("_")
    }


def find_test(name: str) -> type[RandomJobsTest]:
    tests = all_tests()
    if name.lower() not in tests:
        raise SetupError(f"unknown test '{name}'{suggest(name, tests)}")
    return tests[name.lower()]
