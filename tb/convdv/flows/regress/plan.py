"""Reads the test plan: the features to verify, and the suites that do it."""

from collections.abc import Callable, Collection, Mapping
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar, get_args

from convdv.config.sim_config import Memory, Sim
from convdv.core.errors import SetupError, note, suggest
from convdv.core.point import LARGEST_SETTING, MEMORY_KEYS, Point
from convdv_golden import JobError, Table

from .models import ModelTest
from .proofs import ProofTest

FORMAT_VERSION = 1
CLOSURE = "closure"  # in place of a test's name, for the runs that aim at empty bins
_LARGEST_NUMBER = 1_000_000
_MOST_DRAWS = 1000
# Stored plans may name tests that others have taken over. Each is given with the one that now does its work.
SUCCESSORS = {
    **dict.fromkeys(("large_limits", "large_counts", "large_blocks", "large_add", "corners_padding"), "every_size"),
    **{f"large_{name}": "large_products" for name in ("planes", "indices", "filters", "depth", "sums", "windows")},
    "large_volumes": "large_strides",
    **{f"corners_{it}": "corners_floats" for it in ("array", "epilogue", "pooling", "add", "depthwise", "formats")},
    **{f"corners_{name}": "corners_integers" for name in ("requant", "quantised_add", "averages")},
}
_Test = TypeVar("_Test", ModelTest, ProofTest)


class Known(NamedTuple):
    """The names that a plan may use."""

    tests: Collection[str]
    configs: Collection[str]
    cover_points: Collection[str]
    hollow: Collection[str] = ()  # tests that an earlier release ran, and that are now left out
    own: Collection[str] = ()  # tests that the adapter file defines itself, which a plan must claim
    proofs: Collection[str] = ()  # a suite runs these only where it names them in full
    long: Collection[str] = ()  # without a plan, only nightly runs these


class Feature(NamedTuple):
    name: str
    tests: tuple[str, ...]
    cover: tuple[str, ...]
    sim: Sim | None = None  # only runs on this simulator count for it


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
    random_params: int = 0  # how many sets of parameters are drawn for each configuration
    point: Point = Point()
    sim: Sim = "verilator"


class Suite(NamedTuple):
    entries: tuple[Entry, ...]
    close: bool


class Plan(NamedTuple):
    features: tuple[Feature, ...]
    suites: Mapping[str, Suite]
    closure_config: str
    models: Mapping[str, ModelTest] = {}
    proofs: Mapping[str, ProofTest] = {}


def read_plan(path: Path, known: Known) -> Plan:
    try:
        top = Table.from_file(path, FORMAT_VERSION)
        top.allow("version", "closure_config", "model", "proofs", "feature", "suite")
        models = _declared(top, "model", partial(ModelTest, folder=path.parent), known)
        known = known._replace(tests=[*known.tests, *models], own=[*known.own, *models])
        proofs = _declared(top, "proofs", ProofTest, known)
        known = known._replace(tests=[*known.tests, *proofs], own=[*known.own, *proofs], proofs=proofs)
        features = tuple(_feature(table, known) for table in top.tables("feature"))
        _check_claims(path, features, known)
        named = top.table("suite")
        suites = {name: _suite(Table(f"{path}: suite {name}", named.table(name).keys), known) for name in named.keys}
        closure_config = top.choice("closure_config", known.configs, next(iter(known.configs)))
        return Plan(features, suites, closure_config, models, proofs)
    except JobError as error:
        raise SetupError(str(error)) from None


def plain_plan(known: Known) -> Plan:
    """For a device that has no plan yet: every test that suits it is a feature."""
    if not (tests := tuple(known.tests)):
        raise SetupError("no test generates jobs within the device's limits; define one in its adapter")
    smoke = Entry(tuple(test for test in tests if test not in known.long), ("default",), 1, None, "hdl", False, None)
    nightly = smoke._replace(configs=tuple(known.configs), seeds=10)
    measured = nightly._replace(seeds=5, code_coverage=True, zero_state=True)
    long = nightly._replace(tests=tuple(test for test in tests if test in known.long), seeds=1)
    features = tuple(Feature(test, (test,), ()) for test in tests)
    suites = {"smoke": Suite((smoke,), False), "nightly": Suite((nightly, measured, long), True)}
    return Plan(features, suites, "default")


def _declared(top: Table, key: str, make: Callable[[Table], _Test], known: Known) -> dict[str, _Test]:
    """The tests that the plan itself defines, each in a `[[key]]`."""
    tests: dict[str, _Test] = {}
    for table in top.tables(key) if key in top.keys else ():
        test = make(table)
        if not (test.name.isascii() and test.name.isidentifier()):
            raise table.error("name", "must be of letters, digits and underscores, as a test's is")
        if test.name in (*tests, *known.tests, *known.hollow, CLOSURE):
            raise table.error("name", f"'{test.name}' is already the name of a test")
        tests[test.name] = test
    return tests


def _check_claims(path: Path, features: Collection[Feature], known: Known) -> None:
    """A release may bring new tests, and a plan that was written before it must keep working."""
    unclaimed = [test for test in known.tests if not any(test in feature.tests for feature in features)]
    if refused := [test for test in unclaimed if test in known.own]:
        raise SetupError(f"{path}: no feature claims the test {', '.join(refused)}; add it to a feature's tests")
    if unclaimed:
        note(f"{path}: no feature claims the tests {', '.join(unclaimed)}")


def _names(table: Table, key: str, known: Collection[str], needed: bool = False) -> tuple[str, ...]:
    """A list of names and patterns, as the names that it matches."""
    found: list[str] = []
    for pattern in table.texts(key):
        matches = [name for name in known if name == pattern or fnmatchcase(name, pattern)]
        if not matches and key in ("tests", "skip"):
            matches = [new for old, new in SUCCESSORS.items() if fnmatchcase(old, pattern) and new in known]
        if not matches:
            raise table.error(key, f"'{pattern}' matches nothing{suggest(pattern, known)}")
        found += matches
    if needed and not found:
        raise table.error(key, "must name at least one")
    return tuple(dict.fromkeys(found))


def _feature(table: Table, known: Known) -> Feature:
    table.allow("name", "sim", "tests", "cover")
    named = _named_tests(table, known)
    # A feature that has only tests that are left out keeps them, and is reported as not run.
    tests = tuple(test for test in named if test in known.tests) or named
    sim: Sim | None = table.choice("sim", get_args(Sim), "verilator") if "sim" in table.keys else None
    return Feature(table.text("name"), tests, _names(table, "cover", known.cover_points), sim)


def _named_tests(table: Table, known: Known) -> tuple[str, ...]:
    tests = _names(table, "tests", [*known.tests, *known.hollow], needed=True)
    if hollow := [test for test in table.texts("tests") if test in known.hollow]:
        note(f"{table.where}: names {', '.join(hollow)}, which this device leaves out")
    return tests


def _suite(table: Table, known: Known) -> Suite:
    table.allow("runs", "close")
    return Suite(tuple(_entry(entry, known) for entry in table.tables("runs")), table.flag("close"))


def _entry(table: Table, known: Known) -> Entry:
    table.allow("skip", "param", *MEMORY_KEYS, *(key for key in Entry._fields if key != "point"))
    skipped = _names(table, "skip", [*known.tests, *known.hollow])
    skipped += tuple(test for test in known.proofs if test not in table.texts("tests"))
    tests = tuple(test for test in _named_tests(table, known) if test not in skipped)
    if not tests:
        raise table.error("skip", "leaves no test")
    sim: Sim = table.choice("sim", get_args(Sim), "verilator")
    for key in ("code_coverage", "zero_state"):
        if sim == "icarus" and table.flag(key):
            raise table.error(key, "needs Verilator, and these runs are on Icarus")
    return Entry(
        tuple(test for test in tests if test in known.tests),
        _names(table, "configs", known.configs, needed=not {*tests} <= {*known.proofs}),
        table.integer("seeds", 1, _LARGEST_NUMBER) or 1,
        table.integer("jobs", 1, _LARGEST_NUMBER),
        table.choice("memory", get_args(Memory), "hdl"),
        table.flag("code_coverage"),
        table.integer("time_limit", 1, _LARGEST_NUMBER),
        table.flag("zero_state"),
        table.integer("random_params", 1, _MOST_DRAWS) or 0,
        _point(table),
        sim,
    )


def _point(table: Table) -> Point:
    parameters = table.table("param").keys if "param" in table.keys else {}
    try:
        return Point(tuple(parameters.items()), *(table.integer(key, 1, LARGEST_SETTING) for key in MEMORY_KEYS))
    except ValueError as error:
        raise table.error("param", str(error)) from None
