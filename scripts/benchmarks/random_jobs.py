"""Times tests of random jobs: beside a plain C++ loop that replays them, and beside any other revision."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

from convdv.config.sim_config import SimConfig
from convdv.device.checks import as_run_on
from convdv.testlib.discovery import find_test

from .measure import OWN_TREE, Cost, Revision, convdv, int8_layer, median_costs, on_one_core
from .plain import build_plain, replay
from .report import at_least, heading, metric, rows

_TEST = "conv_fprop"
_SEED = 1
_JOBS = 200
_EXAMPLES = ("line_buffer", "conv_pool")
_EXAMPLE_JOBS = 500
_OURS = "convdv sim"
_PLAIN = "plain C++ loop"

_Runs = dict[str, Callable[[], Cost]]


def random_jobs(folder: Path, rounds: int, revision: Revision | None = None) -> None:
    """Print the costs of conv_accel's usual test, and of small jobs on two examples."""
    _on_conv_accel(folder, rounds, revision)
    for example in _EXAMPLES:
        runs = _sides(folder, revision, _EXAMPLE_JOBS, f"examples/{example}/device.py")
        heading(f"{_EXAMPLE_JOBS} jobs of {_TEST} on examples/{example}")
        by_round = [on_one_core(runs) for _ in range(rounds)]
        rows(costs := median_costs(by_round))
        metric("jobs a CPU second", _EXAMPLE_JOBS / costs[_OURS].cpu)
        if revision:
            ratios = (costs[revision.name].cpu / costs[_OURS].cpu for costs in by_round)
            at_least(f"the same over {revision.name}", median(ratios), 1.5)


def _on_conv_accel(folder: Path, rounds: int, revision: Revision | None) -> None:
    device = SimConfig().load_device()
    cases = [as_run_on(device, spec.load(device)) for spec in find_test(_TEST).specs(_SEED, _JOBS)]
    plain = build_plain(folder, int8_layer(n=1, c=128, k=128, size=28, window=3), stalls=True)
    runs = _sides(folder, revision, _JOBS)
    runs[_PLAIN] = partial(replay, plain, Path(mkdtemp(dir=folder)), cases)
    heading(f"{_JOBS} jobs of {_TEST}, all at once on one core")
    by_round = [on_one_core(runs) for _ in range(rounds)]
    rows(costs := median_costs(by_round))

    def speed_over(other: str) -> float:
        return median(costs[_OURS].speed / costs[other].speed for costs in by_round)

    metric("jobs a CPU second", _JOBS / costs[_OURS].cpu)
    at_least("cycles a CPU second over the plain loop's", speed_over(_PLAIN), 0.6)
    if revision:
        at_least(f"cycles a CPU second over those of {revision.name}", speed_over(revision.name), 2)
        at_least("jobs a CPU second, likewise", median(it[revision.name].cpu / it[_OURS].cpu for it in by_round), 1)


def _sides(folder: Path, revision: Revision | None, count: int, adapter: str | None = None) -> _Runs:
    """Return a run of the test for each tree, with its simulator built. `adapter` is a path in the tree."""
    runs: _Runs = {}
    for name, tree in {_OURS: OWN_TREE, **({revision.name: revision.tree} if revision else {})}.items():
        device = [f"--device={tree / adapter}"] if adapter else []
        command = partial(convdv, Path(mkdtemp(dir=folder)), "sim", _TEST, f"--seed={_SEED}", *device, tree=tree)
        command("--count=1")
        runs[name] = partial(command, f"--count={count}")
    return runs
