"""Reads the test plan: the features to verify, and the suites that do it."""

import tomllib
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, get_args

from ..config.sim_config import Memory
from ..core.errors import SetupError, note, suggest

FORMAT_VERSION = 1
OWN_PLAN = Path(__file__).parents[2] / "conv_accel_dv/plan.toml"
_LARGEST_NUMBER = 1_000_000
_KINDS = {int: "a whole number", str: "a string", bool: "true or false", list: "a list", dict: "a table"}
# Tests that are younger than the format. A plan that was written before them must keep working.
_LATER_TESTS = (
    "corners_padding",
    "large_blocks",
    "large_depth",
    "large_filters",
    "large_indices",
    "large_sums",
    "large_volumes",
)
T = TypeVar("T")


class Known(NamedTuple):
    """The names that a plan may use."""

    tests: Collection[str]
    configs: Collection[str]
    cover_points: Collection[str]
    hollow: Collection[str] = ()  # tests that an earlier release ran, and that are now left out
    imported: Collection[str] = ()  # tests that an earlier release did not find


class Feature(NamedTuple):
    name: str
    tests: tuple[str, ...]
    cover: tuple[str, ...]


class Entry(NamedTuple):
    """Each test on each configuration, with so many seeds."""

    tests: tuple[str, ...]
    configs: tuple[str, ...]
    seeds: int
    jobs: int | None  # a run; None is the test's own number
    memory: Memory
    code_coverage: bool
    time_limit: int | None  # seconds a run
    zero_state: bool = False


class Suite(NamedTuple):
    entries: tuple[Entry, ...]
    close: bool


class Plan(NamedTuple):
    features: tuple[Feature, ...]
    suites: Mapping[str, Suite]
    closure_config: str


class _Table(NamedTuple):
    """A TOML table that says where it is when a key is wrong."""

    where: str
    keys: Mapping[str, Any]

    def error(self, key: str, cause: str) -> SetupError:
        return SetupError(f"{self.where}: {key}: {cause}")

    def allow(self, *keys: str) -> None:
        for key in self.keys:
            if key not in keys:
                raise self.error(key, f"unknown key{suggest(key, keys)}")

    def get(self, key: str, kind: type[T], default: T | None = None) -> T:
        value = self.keys.get(key, default)
        if type(value) is not kind:
            raise self.error(key, "is missing" if value is None else f"must be {_KINDS[kind]}, not {value!r}")
        return value

    def number(self, key: str) -> int | None:
        if key in self.keys and not 1 <= self.get(key, int) <= _LARGEST_NUMBER:
            raise self.error(key, f"must be from 1 to {_LARGEST_NUMBER:,}, not {self.keys[key]}")
        return self.keys.get(key)

    def choice(self, key: str, choices: Collection[str], default: str) -> Any:
        if (value := self.get(key, str, default)) not in choices:
            raise self.error(key, f"'{value}' is unknown{suggest(value, choices)}")
        return value

    def names(self, key: str, known: Collection[str], needed: bool = False) -> tuple[str, ...]:
        """A list of names and patterns, as the names that it matches."""
        found: list[str] = []
        for pattern in self.get(key, list, []):
            if not isinstance(pattern, str):
                raise self.error(key, f"must hold strings, not {pattern!r}")
            if not (matches := [name for name in known if name == pattern or fnmatchcase(name, pattern)]):
                raise self.error(key, f"'{pattern}' matches nothing{suggest(pattern, known)}")
            found += matches
        if needed and not found:
            raise self.error(key, "must name at least one")
        return tuple(dict.fromkeys(found))

    def tables(self, key: str) -> list["_Table"]:
        tables = self.get(key, list)
        if not tables or not all(isinstance(table, dict) for table in tables):
            raise self.error(key, "must be a list of one or more tables")
        return [_Table(f"{self.where}: {key} {number}", table) for number, table in enumerate(tables, start=1)]


def read_plan(path: Path, known: Known) -> Plan:
    try:
        top = _Table(str(path), tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise SetupError(f"{path}: cannot read the plan: {error.strerror}") from None
    except ValueError as error:
        raise SetupError(f"{path}: is not TOML: {error}") from None
    if (version := top.get("version", int)) != FORMAT_VERSION:
        raise top.error("version", f"this release reads version {FORMAT_VERSION} of the format, not {version}")
    top.allow("version", "closure_config", "feature", "suite")
    features = tuple(_feature(table, known) for table in top.tables("feature"))
    _check_claims(path, features, known)
    named = _Table(f"{path}: suite", top.get("suite", dict))
    suites = {name: _suite(_Table(f"{path}: suite {name}", named.get(name, dict)), known) for name in named.keys}
    return Plan(features, suites, top.choice("closure_config", known.configs, next(iter(known.configs))))


def plain_plan(known: Known) -> Plan:
    """For a device that has no plan yet: every test that suits it is a feature."""
    if not (tests := tuple(known.tests)):
        raise SetupError("no test draws jobs within the device's limits; define one in its adapter")
    smoke = Entry(tests, ("default",), 1, None, "hdl", False, None)
    nightly = smoke._replace(configs=tuple(known.configs), seeds=10)
    measured = nightly._replace(seeds=5, code_coverage=True, zero_state=True)
    features = tuple(Feature(test, (test,), ()) for test in tests)
    return Plan(features, {"smoke": Suite((smoke,), False), "nightly": Suite((nightly, measured), True)}, "default")


def _check_claims(path: Path, features: Collection[Feature], known: Known) -> None:
    unclaimed = [test for test in known.tests if not any(test in feature.tests for feature in features)]
    excused = () if path == OWN_PLAN else (*_LATER_TESTS, *known.imported)
    if refused := [test for test in unclaimed if test not in excused]:
        raise SetupError(f"{path}: no feature claims the test {', '.join(refused)}; add it to a feature's tests")
    if unclaimed:
        note(f"{path}: no feature claims the newer tests {', '.join(unclaimed)}")


def _feature(table: _Table, known: Known) -> Feature:
    table.allow("name", "tests", "cover")
    named = _named_tests(table, known)
    # A feature that has only tests that are left out keeps them, and is reported as not run.
    tests = tuple(test for test in named if test in known.tests) or named
    return Feature(table.get("name", str), tests, table.names("cover", known.cover_points))


def _named_tests(table: _Table, known: Known) -> tuple[str, ...]:
    tests = table.names("tests", [*known.tests, *known.hollow], needed=True)
    if hollow := [test for test in table.get("tests", list) if test in known.hollow]:
        note(f"{table.where}: names {', '.join(hollow)}, which this device leaves out")
    return tests


def _suite(table: _Table, known: Known) -> Suite:
    table.allow("runs", "close")
    return Suite(tuple(_entry(entry, known) for entry in table.tables("runs")), table.get("close", bool, False))


def _entry(table: _Table, known: Known) -> Entry:
    table.allow("skip", *Entry._fields)
    skipped = table.names("skip", [*known.tests, *known.hollow])
    tests = tuple(test for test in _named_tests(table, known) if test not in skipped)
    if not tests:
        raise table.error("skip", "leaves no test")
    return Entry(
        tuple(test for test in tests if test in known.tests),
        table.names("configs", known.configs, needed=True),
        table.number("seeds") or 1,
        table.number("jobs"),
        table.choice("memory", get_args(Memory), "hdl"),
        table.get("code_coverage", bool, False),
        table.number("time_limit"),
        table.get("zero_state", bool, False),
    )
