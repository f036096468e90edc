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

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import CaseSpec
from convdv.core.errors import SetupError
from convdv.core.results import Result
from convdv.run.launch import simulate
from convdv.simulators.choice import build_spec
from convdv.simulators.interface import Simulator
from convdv.simulators.verilator.build import build
from convdv_golden import Job, make_job, save_job

Key = TypeVar("Key")
Value = TypeVar("Value")


class Cost(NamedTuple):
    """Times are in seconds, for a whole process tree. The peak is that of its largest process."""

    cycles: float
    cpu: float
    wall: float
    peak_mib: float = math.nan


def int8_layer(n: int, c: int, k: int, size: int, window: int) -> Job:
    sizes = {"n": n, "c": c, "k": k, "size": [size, size], "filter": window, "pad": window // 2}
    return make_job(op="conv_fprop", dtype="int8", out_dtype="int8", alpha=2**-10, layout="nchw_vect_c", **sizes)


def metered(command: Sequence[str | Path], folder: Path) -> Cost:
    """The caller fills in the cycles."""
    meter = [sys.executable, "-I", "-S", str(Path(__file__).with_name("meter.py"))]
    done = subprocess.run([*meter, *command], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SetupError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return Cost(0, **json.loads(done.stdout))


def convdv(folder: Path, *arguments: str) -> Cost:
    """The whole command, as a user runs it."""
    cost = metered([Path(sys.executable).with_name("convdv"), *arguments, "--out", "out"], folder)
    jobs = json.loads((folder / "out/results.json").read_text())["jobs"]
    return cost._replace(cycles=sum(job["cycles"] for job in jobs))


def warm_up(folder: Path) -> None:
    """Builds the simulator and compiles the Python, as a user's first run does, even if the shell forbids `.pyc`."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
    build(build_spec(SimConfig()))
    convdv(folder, "sim", "conv_fprop", "--count=1")


def convdv_run(folder: Path, job: Job) -> Cost:
    save_job(folder / "job.toml", job)
    return convdv(folder, "run", "job.toml")


def one_simulator(
    folder: Path, sim_config: SimConfig, cases: Sequence[CaseSpec], backend: Simulator | None = None
) -> tuple[Cost, list[Result]]:
    cpu, wall = sum(os.times()[:4]), time.perf_counter()
    results = list(simulate(SimRequest(sim_config, cases, most_failures=1), folder, backend=backend))
    cpu, wall = sum(os.times()[:4]) - cpu, time.perf_counter() - wall
    if failure := results[-1].failure:
        raise SetupError(f"{results[-1].name} failed: {failure.summary}")
    return Cost(sum(result.metrics["cycles"] for result in results), cpu, wall), results


def medians(runs: Mapping[Key, Callable[[], Cost]], rounds: int) -> dict[Key, Cost]:
    """The runs take turns, so that a busy spell of the machine falls on all of them."""
    return median_costs([{key: run() for key, run in runs.items()} for _ in range(rounds)])


def median_costs(rounds: Sequence[Mapping[Key, Cost]]) -> dict[Key, Cost]:
    return {key: Cost(*map(median, zip(*(costs[key] for costs in rounds), strict=True))) for key in rounds[0]}


def on_one_core(runs: Mapping[Key, Callable[[], Value]]) -> dict[Key, Value]:
    """All at once. They take turns every few milliseconds, so whatever slows the core slows each of them alike."""
    core = max(os.sched_getaffinity(0))
    # Linux pins only the calling thread, and the processes that it starts.
    with ThreadPoolExecutor(len(runs), initializer=os.sched_setaffinity, initargs=(0, {core})) as pool:
        running = {key: pool.submit(run) for key, run in runs.items()}
        return {key: future.result() for key, future in running.items()}


def rate(longer: Cost, shorter: Cost) -> float:
    """Cycles a CPU second, without the costs that both runs share."""
    return (longer.cycles - shorter.cycles) / (longer.cpu - shorter.cpu)
