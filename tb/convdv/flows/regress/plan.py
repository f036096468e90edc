"""Reads the test plan: the features to verify, and the suites that do it."""

from collections.abc import Callable, Collection, Container, Mapping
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

# Stored plans may name tests that others have taken over. Each is given with the one that now does its work.
SUCCESSORS = {
    "large_limits": "every_size",
    "large_counts": "every_size",
    "large_blocks": "every_size",
    "large_add": "every_size",
    "corners_padding": "every_size",
    "large_planes": "large_products",
    "large_indices": "large_products",
    "large_filters": "large_products",
    "large_depth": "large_products",
    "large_sums": "large_products",
    "large_windows": "large_products",
    "large_volumes": "large_strides",
    "corners_array": "corners_floats",
    "corners_epilogue": "corners_floats",
    "corners_pooling": "corners_floats",
    "corners_add": "corners_floats",
    "corners_depthwise": "corners_floats",
    "corners_formats": "corners_floats",
    "corners_requant": "corners_integers",
    "corners_quantised_add": "corners_integers",
    "corners_averages": "corners_integers",
}
# Stored plans may name these coverpoints for any device. One that lacks them has them reported as not measured.
OPTIONAL_COVER_POINTS = ("bus_bursts", "feed_waits", "scenarios")

_LARGEST_NUMBER = 1_000_000
_MOST_DRAWS = 1000
_NIGHTLY_SEEDS = 10
_CODE_COVERAGE_SEEDS = 5

_Test = TypeVar("_Test", ModelTest, ProofTest)


class Known(NamedTuple):
    """Holds the names that a plan may use."""

    tests: Collection[str]
    configs: Collection[str]
    cover_points: Collection[str]
    left_out: Collection[str] = ()  # tests that a plan may name, though they do not run on this device
    own: Collection[str] = ()  # tests that the adapter or the plan itself defines, which a feature must claim
    proofs: Collection[str] = ()  # a suite runs these only where it names them in full
    long: Collection[str] = ()  # without a plan, only nightly runs these


class Feature(NamedTuple):
    """Ties something that the device must do to its tests and coverpoints."""

    name: str
    tests: tuple[str, ...]
    cover: tuple[str, ...]
    sim: Sim | None = None  # only runs on this simulator count for it


class Entry(NamedTuple):
    """Holds one `[[suite.NAME.runs]]`: each test on each configuration, with so many seeds."""

    tests: tuple[str, ...]
    configs: tuple[str, ...]
    seeds: int = 1
    jobs: int | None = None  # the jobs of a run; None is the test's own number
    memory: Memory = "hdl"
    code_coverage: bool = False
    time_limit: int | None = None  # the time limit of a run, in seconds
    zero_state: bool = False
    random_params: int = 0  # how many sets of parameters are drawn for each configuration
    point: Point = Point()
    sim: Sim = "verilator"


class Suite(NamedTuple):
    """Lists what one regression runs."""

    entries: tuple[Entry, ...]
    close: bool  # whether coverage closure follows

    def without(self, tests: Container[str]) -> "Suite":
        """Return the suite without these tests."""
        entries = []
        for entry in self.entries:
            entries.append(entry._replace(tests=tuple(name for name in entry.tests if name not in tests)))
        return self._replace(entries=tuple(entries))


class Plan(NamedTuple):
    """Holds a test plan, with each pattern in it replaced by the names that it matches."""

    features: tuple[Feature, ...]
    suites: Mapping[str, Suite]
    closure_config: str
    models: Mapping[str, ModelTest] = {}
    proofs: Mapping[str, ProofTest] = {}


def read_plan(path: Path, known: Known) -> Plan:
    """Return the plan in a file. Raise SetupError, with the place, for whatever is wrong in it."""
    try:
        top = Table.from_file(path, FORMAT_VERSION)
        top.allow("version", "closure_config", "model", "proofs", "feature", "suite")
        models = _declared_tests(top, "model", partial(ModelTest, folder=path.parent), known)
        known = _with_own_tests(known, models)
        proofs = _declared_tests(top, "proofs", ProofTest, known)
        known = _with_own_tests(known, proofs)._replace(proofs=proofs)

        features = tuple(_feature(table, known) for table in top.tables("feature"))
        _check_claims(path, features, known)
        suite_tables = top.table("suite")
        suites = {
            name: _suite(Table(f"{path}: suite {name}", suite_tables.table(name).keys), known)
            for name in suite_tables.keys
        }
        closure_config = top.choice("closure_config", known.configs, next(iter(known.configs)))
        return Plan(features, suites, closure_config, models, proofs)
    except JobError as error:
        raise SetupError(str(error)) from None


def default_plan(known: Known) -> Plan:
    """Return a plan for a device that has none yet: every test that suits it is a feature."""
    if not known.tests:
        raise SetupError("no test generates jobs within the device's limits; define one in its adapter")
    short = tuple(test for test in known.tests if test not in known.long)
    long = tuple(test for test in known.tests if test in known.long)
    configs = tuple(known.configs)
    smoke = (Entry(short, ("default",)),)
    nightly = (
        Entry(short, configs, _NIGHTLY_SEEDS),
        Entry(short, configs, _CODE_COVERAGE_SEEDS, code_coverage=True, zero_state=True),
        Entry(long, configs),
    )
    features = tuple(Feature(test, (test,), ()) for test in known.tests)
    return Plan(features, {"smoke": Suite(smoke, close=False), "nightly": Suite(nightly, close=True)}, "default")


def _with_own_tests(known: Known, names: Collection[str]) -> Known:
    return known._replace(tests=[*known.tests, *names], own=[*known.own, *names])


def _declared_tests(top: Table, key: str, make: Callable[[Table], _Test], known: Known) -> dict[str, _Test]:
    """Return the tests that the plan itself defines, each in a `[[key]]`."""
    if key not in top.keys:
        return {}
    tests: dict[str, _Test] = {}
    for table in top.tables(key):
        test = make(table)
        if not (test.name.isascii() and test.name.isidentifier()):
            raise table.error("name", "must be of letters, digits and underscores, as a test's is")
        if test.name in (*tests, *known.tests, *known.left_out, CLOSURE):
            raise table.error("name", f"'{test.name}' is already the name of a test")
        tests[test.name] = test
    return tests


def _check_claims(path: Path, features: Collection[Feature], known: Known) -> None:
    """Refuse a user's test that no feature claims. Any other gets a note, so that an upgrade breaks no plan."""
    claimed = {test for feature in features for test in feature.tests}
    unclaimed = [test for test in known.tests if test not in claimed]
    if own := [test for test in unclaimed if test in known.own]:
        raise SetupError(f"{path}: no feature claims the test {', '.join(own)}; add it to a feature's tests")
    if unclaimed:
        note(f"{path}: no feature claims the tests {', '.join(unclaimed)}")


def _matching_names(table: Table, key: str, known: Collection[str], required: bool = False) -> tuple[str, ...]:
    """Return the known names that a key's list of names and patterns matches."""
    found: list[str] = []
    for pattern in table.texts(key):
        matches = [name for name in known if name == pattern or fnmatchcase(name, pattern)]
        if not matches and key in ("tests", "skip"):
            matches = [new for old, new in SUCCESSORS.items() if fnmatchcase(old, pattern) and new in known]
        if not matches:
            raise table.error(key, f"'{pattern}' matches nothing{suggest(pattern, known)}")
        found += matches
    if required and not found:
        raise table.error(key, "must name at least one")
    return tuple(dict.fromkeys(found))


def _named_tests(table: Table, known: Known) -> tuple[str, ...]:
    """Return the tests that a table's `tests` matches, with those that are left out."""
    tests = _matching_names(table, "tests", [*known.tests, *known.left_out], required=True)
    if left_out := [test for test in table.texts("tests") if test in known.left_out]:
        note(f"{table.where}: names {', '.join(left_out)}, which this device leaves out")
    return tests


def _feature(table: Table, known: Known) -> Feature:
    table.allow("name", "sim", "tests", "cover")
    named = _named_tests(table, known)
    # A feature that has only tests that are left out keeps them, and is reported as not run.
    tests = tuple(test for test in named if test in known.tests) or named
    sim: Sim | None = table.choice("sim", get_args(Sim), "verilator") if "sim" in table.keys else None
    return Feature(table.text("name"), tests, _matching_names(table, "cover", known.cover_points), sim)


def _suite(table: Table, known: Known) -> Suite:
    table.allow("runs", "close")
    return Suite(tuple(_entry(entry, known) for entry in table.tables("runs")), table.flag("close"))


def _entry(table: Table, known: Known) -> Entry:
    """Read one entry of a suite's `runs`."""
    table.allow("skip", "param", *MEMORY_KEYS, *(key for key in Entry._fields if key != "point"))
    skipped = _matching_names(table, "skip", [*known.tests, *known.left_out])
    skipped += tuple(test for test in known.proofs if test not in table.texts("tests"))
    tests = tuple(test for test in _named_tests(table, known) if test not in skipped)
    if not tests:
        raise table.error("skip", "leaves no test")
    sim: Sim = table.choice("sim", get_args(Sim), "verilator")
    for key in ("code_coverage", "zero_state"):
        if sim == "icarus" and table.flag(key):
            raise table.error(key, "needs Verilator, and these runs are on Icarus")
    simulates = any(test not in known.proofs for test in tests)
    return Entry(
        tests=tuple(test for test in tests if test in known.tests),
        configs=_matching_names(table, "configs", known.configs, required=simulates),
        seeds=table.integer("seeds", 1, _LARGEST_NUMBER) or 1,
        jobs=table.integer("jobs", 1, _LARGEST_NUMBER),
        memory=table.choice("memory", get_args(Memory), "hdl"),
        code_coverage=table.flag("code_coverage"),
        time_limit=table.integer("time_limit", 1, _LARGEST_NUMBER),
        zero_state=table.flag("zero_state"),
        random_params=table.integer("random_params", 1, _MOST_DRAWS) or 0,
        point=_point(table),
        sim=sim,
    )


def _point(table: Table) -> Point:
    parameters = table.table("param").keys if "param" in table.keys else {}
    try:
        return Point(tuple(parameters.items()), *(table.integer(key, 1, LARGEST_SETTING) for key in MEMORY_KEYS))
    except ValueError as error:
        raise table.error("param", str(error)) from None
