"""Times runs of the bench. A run that does not pass gives no figure."""

import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple, TypeVar

import numpy as np

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case, CaseSpec
from convdv.core.errors import SetupError
from convdv.core.results import Result
from convdv.run.launch import simulate
from convdv.simulators.choice import build_spec
from convdv.simulators.interface import Simulator
from convdv.simulators.verilator.build import build
from convdv_golden import Job, make_job, random_inputs, save_job

OWN_TREE = Path(__file__).parents[2]
EXTRA_PACKAGES = "extra_packages"  # in another revision's tree, what only that needs

Key = TypeVar("Key")
Value = TypeVar("Value")


class Cost(NamedTuple):
    """Holds what a run took. Times are in seconds, for a whole process tree; the peak is its largest process's."""

    cycles: float
    cpu: float
    wall: float
    peak_mib: float = math.nan

    @property
    def speed(self) -> float:
        """The cycles of a CPU second."""
        return self.cycles / self.cpu


class Revision(NamedTuple):
    """Holds a commit, and the folder with its files."""

    commit: str
    tree: Path

    @property
    def name(self) -> str:
        return self.commit[:7]


class Simulation(NamedTuple):
    """Holds what a simulator's run took, and its results."""

    cost: Cost
    results: list[Result]


def int8_layer(n: int, c: int, k: int, size: int, window: int) -> Job:
    """Return a forward convolution of square images, with padding that keeps their size."""
    sizes = {"n": n, "c": c, "k": k, "size": [size, size], "filter": window, "pad": window // 2}
    return make_job(op="conv_fprop", dtype="int8", out_dtype="int8", alpha=2**-10, layout="nchw_vect_c", **sizes)


def case_of(name: str, job: Job) -> Case:
    """Return a job with the random inputs that its seed gives."""
    return Case(name, job, random_inputs(job, np.random.default_rng(job.seed)))


def metered(command: Sequence[str | Path], folder: Path) -> Cost:
    """Run a command in a folder, and return its cost. The caller fills in the cycles."""
    meter = [sys.executable, "-I", "-S", str(Path(__file__).with_name("meter.py"))]
    done = subprocess.run([*meter, *command], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SetupError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return Cost(0, **json.loads(done.stdout))


def python_path(tree: Path) -> str:
    """Return the PYTHONPATH that puts a tree's packages ahead of the installed ones."""
    return os.pathsep.join(str(tree / part) for part in ("tb", "golden", "scripts", EXTRA_PACKAGES))


def command_in(tree: Path) -> list[str | Path]:
    """Return the words that start the convdv of a tree."""
    return ["env", f"PYTHONPATH={python_path(tree)}", Path(sys.executable).with_name("convdv")]


def convdv(folder: Path, *arguments: str, tree: Path = OWN_TREE) -> Cost:
    """Return the cost of a whole command, as a user runs it."""
    cost = metered([*command_in(tree), *arguments, "--out", "out"], folder)
    jobs = json.loads((folder / "out/results.json").read_text())["jobs"]
    return cost._replace(cycles=sum(job["cycles"] for job in jobs))


def warm_up(folder: Path) -> None:
    """Build the simulator and compile the Python, as a user's first run does, even if the shell forbids `.pyc`."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
    build(build_spec(SimConfig()))
    convdv(folder, "sim", "conv_fprop", "--count=1")


def convdv_run(folder: Path, job: Job) -> Cost:
    """Return the cost of `convdv run` for a job."""
    save_job(folder / "job.toml", job)
    return convdv(folder, "run", "job.toml")


def one_simulator(
    folder: Path, sim_config: SimConfig, cases: Sequence[CaseSpec], backend: Simulator | None = None
) -> Simulation:
    """Run cases in one simulator that this process starts, without the cost of a command."""
    start_cpu = _cpu_seconds()
    start = time.perf_counter()
    results = list(simulate(SimRequest(sim_config, cases, most_failures=1), folder, backend=backend))
    cpu = _cpu_seconds() - start_cpu
    wall = time.perf_counter() - start
    if failure := results[-1].failure:
        raise SetupError(f"{results[-1].name} failed: {failure.summary}")
    cycles = sum(result.metrics["cycles"] for result in results)
    return Simulation(Cost(cycles, cpu, wall), results)


def _cpu_seconds() -> float:
    times = os.times()
    return times.user + times.system + times.children_user + times.children_system


def medians(runs: Mapping[Key, Callable[[], Cost]], rounds: int) -> dict[Key, Cost]:
    """Return each run's median cost. They take turns, so that a busy spell of the machine falls on all of them."""
    return median_costs([{key: run() for key, run in runs.items()} for _ in range(rounds)])


def median_costs(rounds: Sequence[Mapping[Key, Cost]]) -> dict[Key, Cost]:
    """Return, for each run, the median of each figure over the rounds."""
    by_run = {key: [costs[key] for costs in rounds] for key in rounds[0]}
    return {key: Cost(*map(median, zip(*costs, strict=True))) for key, costs in by_run.items()}


def on_one_core(runs: Mapping[Key, Callable[[], Value]]) -> dict[Key, Value]:
    """Do the runs all at once. They take turns every few milliseconds, so whatever slows the core slows each alike."""
    core = max(os.sched_getaffinity(0))
    # Linux pins only the calling thread, and the processes that it starts.
    with ThreadPoolExecutor(len(runs), initializer=os.sched_setaffinity, initargs=(0, {core})) as pool:
        running = {key: pool.submit(run) for key, run in runs.items()}
        return {key: future.result() for key, future in running.items()}


def rate(longer: Cost, shorter: Cost) -> float:
    """Return the cycles a CPU second, without the costs that both runs share."""
    return (longer.cycles - shorter.cycles) / (longer.cpu - shorter.cpu)
