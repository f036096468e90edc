"""Runs batches of cases side by side, each in a simulator process of its own, here or on a cluster."""

from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from threading import Event
from typing import NamedTuple

from ..errors import SetupError
from ..results import Result
from .build import build
from .channel import Order
from .launch import simulate
from .toolchain import cores

_CYCLES_A_BATCH = 300_000  # about as long as two simulators take to start


class Batch(NamedTuple):
    name: str  # of the folder, below the run's own, for its logs and waves
    order: Order


def run_batches(
    batches: Sequence[Batch], out: Path, workers: int | None = None, scheduler: str | None = None
) -> Generator[tuple[Batch, list[Result]], None, None]:
    """Each batch with its results, as it ends. Closing the generator stops every simulator.

    At most `workers` run at a time. With the address of a Dask `scheduler`, its workers build and simulate.
    """
    return _on_cluster(batches, out, workers, scheduler) if scheduler else _here(batches, out, workers)


def _on_cluster(
    batches: Sequence[Batch], out: Path, workers: int | None, scheduler: str
) -> Generator[tuple[Batch, list[Result]], None, None]:
    if not find_spec("distributed"):
        raise SetupError("--scheduler needs Dask: run `pip install '.[dask]'` in convdv's checkout")
    from .cluster import run_on_cluster

    with closing(run_on_cluster([(batch.order, out / batch.name) for batch in batches], scheduler, workers)) as ended:
        for place, results in ended:
            yield batches[place], results


def _here(
    batches: Sequence[Batch], out: Path, workers: int | None
) -> Generator[tuple[Batch, list[Result]], None, None]:
    for bench in dict.fromkeys(batch.order.bench.build_key for batch in batches):
        build(bench.build_spec())
    stop = Event()
    with ThreadPoolExecutor(workers or cores()) as pool:
        try:
            running = {pool.submit(_run, batch, out, stop): batch for batch in batches}
            for future in as_completed(running):
                yield running.pop(future), future.result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)


def _run(batch: Batch, out: Path, stop: Event) -> list[Result]:
    (out / batch.name).mkdir(parents=True, exist_ok=True)
    with closing(simulate(batch.order, out / batch.name, stop)) as results:
        return list(results)


def grouped_by_cycles(cycles: Sequence[float]) -> Iterator[range]:
    """Cuts a list of jobs into stretches that are each worth a simulator's start."""
    first, total = 0, 0.0
    for place, more in enumerate(cycles, start=1):
        total += more
        if total >= _CYCLES_A_BATCH or place == len(cycles):
            yield range(first, place)
            first, total = place, 0.0
