"""Runs batches of cases side by side, each in a simulator process of its own, here or on a cluster."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from queue import SimpleQueue
from threading import Event
from typing import NamedTuple

from convdv.config.channel import SimRequest
from convdv.core.errors import SetupError, note
from convdv.core.memory_need import machine_memory, unless_out_of_memory
from convdv.core.results import Result
from convdv.simulators.choice import build_design
from convdv.tools.toolchain import cores

from .guide import guide_if_wanted
from .launch import simulate

_CYCLES_A_BATCH = 300_000  # about as long as two simulators take to start
_BYTES_A_SIMULATOR = 256 << 20  # with small jobs


class Batch(NamedTuple):
    name: str  # of the folder, below the run's own, for its logs and waves
    request: SimRequest
    cycles: float = 0  # estimated, if that is known without making the cases


Found = tuple[Batch, int, Result | None]  # a result and its place in the batch; None follows a batch's last


def results_as_found(
    batches: Sequence[Batch], out: Path, workers: int | None = None, scheduler: str | None = None
) -> Generator[Found, None, None]:
    """Closing the generator stops every simulator.

    At most `workers` run at a time. With the address of a Dask `scheduler`, its workers build and simulate.
    """
    local = [batch for batch in batches if not scheduler or batch.request.feed]
    remote = [batch for batch in batches if scheduler and not batch.request.feed]
    if scheduler and local:
        note("a model runs on this machine, which has its file and its runtime, and not on the cluster")
    sources = [_on_cluster(remote, out, workers, scheduler)] if scheduler and remote else []
    for source in (*sources, _here(local, out, workers)):
        with closing(source) as found:
            for batch, index, result in found:
                yield batch, index, result and unless_out_of_memory(result)


def run_batches(
    batches: Sequence[Batch], out: Path, workers: int | None = None, scheduler: str | None = None
) -> Generator[tuple[Batch, list[Result]], None, None]:
    """Each batch with its results, as it ends."""
    results = defaultdict[str, list[Result]](list)
    with closing(results_as_found(batches, out, workers, scheduler)) as found:
        for batch, _, result in found:
            if result:
                results[batch.name].append(result)
            else:
                yield batch, results.pop(batch.name, [])


def _on_cluster(
    batches: Sequence[Batch], out: Path, workers: int | None, scheduler: str
) -> Generator[Found, None, None]:
    if not find_spec("distributed"):
        raise SetupError("--scheduler needs Dask: run `pip install '.[dask]'` in convdv's checkout")
    from .remote.cluster import run_on_cluster

    with closing(run_on_cluster([(batch.request, out / batch.name) for batch in batches], scheduler, workers)) as ended:
        for number, results in ended:
            yield from ((batches[number], index, result) for index, result in [*_indexed(results), (0, None)])


def _here(batches: Sequence[Batch], out: Path, workers: int | None) -> Generator[Found, None, None]:
    for sim_config in dict.fromkeys(batch.request.sim_config.build_key for batch in batches):
        build_design(sim_config)
        alike = [batch for batch in batches if batch.request.sim_config.build_key == sim_config]
        guide_if_wanted([batch.request for batch in alike], sum(batch.cycles for batch in alike))
    stop, found = Event(), SimpleQueue[Found]()
    with ThreadPoolExecutor(min(workers or cores(), max(1, machine_memory() // _BYTES_A_SIMULATOR))) as pool:
        try:
            running = {batch.name: pool.submit(_run, batch, out, stop, found) for batch in batches}
            while running:
                batch, index, result = found.get()
                if not result:
                    running.pop(batch.name).result()  # raises what the thread did
                yield batch, index, result
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def _run(batch: Batch, out: Path, stop: Event, found: SimpleQueue[Found]) -> None:
    try:
        (out / batch.name).mkdir(parents=True, exist_ok=True)
        with closing(simulate(batch.request, out / batch.name, stop)) as results:
            for index, result in _indexed(results):
                found.put((batch, index, result))
    finally:
        found.put((batch, len(batch.request.cases), None))


def _indexed(results: Iterable[Result]) -> Iterator[tuple[int, Result]]:
    index = 0
    for result in results:
        yield index, result
        index += not result.is_step


def grouped_by_cycles(cycles: Sequence[float]) -> Iterator[range]:
    """Cuts a list of jobs into stretches that are each worth a simulator's start."""
    first, total = 0, 0.0
    for index, more in enumerate(cycles, start=1):
        total += more
        if total >= _CYCLES_A_BATCH or index == len(cycles):
            yield range(first, index)
            first, total = index, 0.0
