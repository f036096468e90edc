"""The scheduler, which runs all parallel work: simulations, proofs and mutants, here or on a cluster."""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from queue import SimpleQueue
from threading import Event
from typing import TypeVar

from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError, note
from convdv.core.memory_need import machine_memory, unless_out_of_memory
from convdv.core.results import Result
from convdv.simulators.choice import build_design
from convdv.software.c_driver.build import software_files
from convdv.tools.toolchain import cores

from .batch import Batch, BatchEnd, BatchResult
from .launch import simulate
from .pgo import build_with_pgo_if_wanted

_BYTES_PER_SIMULATOR = 256 << 20  # with small jobs

T = TypeVar("T")


def run_tasks(tasks: Sequence[Callable[[Event], Iterable[T]]], workers: int | None = None) -> Generator[T, None, None]:
    """Run tasks side by side, and yield what they yield as it comes.

    Each task is called in a thread with an event, and must give up soon after that is set. The event is set when
    this generator is closed, and when a task raises an exception, which is raised again here. Tasks start in their
    order, at most `workers` at a time; None is one for each core.
    """
    stop = Event()
    # A task's items, and then its index, which says that it has ended.
    queue = SimpleQueue[tuple[T] | int]()

    def drain(index: int) -> None:
        try:
            for item in tasks[index](stop):
                queue.put((item,))
        finally:
            queue.put(index)

    with ThreadPoolExecutor(workers or cores()) as pool:
        try:
            running = {index: pool.submit(drain, index) for index in range(len(tasks))}
            while running:
                message = queue.get()
                if isinstance(message, int):
                    running.pop(message).result()  # raises what the task did
                else:
                    yield message[0]
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def run_batches(
    batches: Sequence[Batch], out: Path, workers: int | None = None, cluster: str | None = None
) -> Generator[BatchResult | BatchEnd, None, None]:
    """Simulate batches side by side, and yield each result as it is found. Closing this stops every simulator.

    Logs go below `out`. `cluster` is the address of a Dask scheduler, whose workers then build and simulate.
    """
    local = batches
    if cluster:
        local = [batch for batch in batches if batch.request.feed]
        remote = [batch for batch in batches if not batch.request.feed]
        if local:
            note("a model runs on this machine, which has its file and its runtime, and not on the cluster")
        if remote:
            yield from _run_on_cluster(remote, out, workers, cluster)

    _build(local)
    fitting_in_memory = max(1, machine_memory() // _BYTES_PER_SIMULATOR)
    tasks = [partial(_run_here, batch, out / batch.name) for batch in local]
    yield from run_tasks(tasks, min(workers or cores(), fitting_in_memory))


def _build(batches: Sequence[Batch]) -> None:
    """Build each design once, before the simulators compete for the cores."""
    by_build = defaultdict[SimConfig, list[Batch]](list)
    for batch in batches:
        by_build[batch.request.sim_config.build_key].append(batch)
    for sim_config, users in by_build.items():
        software_files(sim_config.load_device())  # first, since it is quick to find a fault there
        build_design(sim_config)
        build_with_pgo_if_wanted([batch.request for batch in users], sum(batch.cycles for batch in users))


def _run_here(batch: Batch, folder: Path, stop: Event) -> Iterator[BatchResult | BatchEnd]:
    folder.mkdir(parents=True, exist_ok=True)
    with closing(simulate(batch.request, folder, stop)) as results:
        yield from _placed(batch, results)


def _run_on_cluster(
    batches: Sequence[Batch], out: Path, workers: int | None, address: str
) -> Iterator[BatchResult | BatchEnd]:
    if not find_spec("distributed"):
        raise SetupError("--scheduler needs Dask: run `pip install '.[dask]'` in convdv's checkout")
    from .remote.cluster import run_on_cluster

    requests = [(batch.request, out / batch.name) for batch in batches]
    with closing(run_on_cluster(requests, address, workers)) as ended:
        for index, results in ended:
            yield from _placed(batches[index], results)


def _placed(batch: Batch, results: Iterable[Result]) -> Iterator[BatchResult | BatchEnd]:
    """Yield each result with the place of its case, and then the batch's end."""
    place = 0
    for result in results:
        yield BatchResult(batch, place, unless_out_of_memory(result))
        if not result.is_step:
            place += 1
    yield BatchEnd(batch)
