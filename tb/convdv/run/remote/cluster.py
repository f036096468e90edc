"""Runs requests on the workers of a Dask cluster. Dask gives a dead worker's request to another."""

import logging
import time
import uuid
import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from distributed import Client, KilledWorker, as_completed

from convdv.config.channel import SimRequest
from convdv.core.errors import SetupError
from convdv.core.results import Failure, Result
from convdv.run.digests import bench_digest
from convdv.run.runaways import stall_seconds

from .task import Reply, pack_task, write_files
from .worker import run_on_worker, stop_tasks_of

log = logging.getLogger("convdv")

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.02
_COUNT_SECONDS = 2  # between looks at the number of workers
_BACKLOG = 32  # requests beyond the cluster's threads: enough to make an adaptive cluster grow, few to hold in memory


def run_on_cluster(
    requests: Sequence[tuple[SimRequest, Path]], address: str, most_at_a_time: int | None
) -> Generator[tuple[int, list[Result]], None, None]:
    """Yield each request's index with its results, once, as it ends. Its files go to the folder beside it."""
    digest = bench_digest()
    sender = uuid.uuid4().hex
    unsent = enumerate(requests)
    under_way: dict[str, int] = {}  # each request's index, by the key of its task
    with _connected(address, sender) as client:
        futures = as_completed(loop=client.loop)
        workers = _WorkerWatch(client, address)
        for _ in requests:
            capacity = most_at_a_time or sum(client.nthreads().values()) + _BACKLOG
            for index, (request, folder) in islice(unsent, max(capacity - len(under_way), 0)):
                key = f"convdv-{sender}-{index}"
                under_way[key] = index
                futures.add(client.submit(run_on_worker, digest, sender, pack_task(request, folder), key=key))

            while not futures.has_ready():
                workers.check()
                time.sleep(_POLL_SECONDS)
            future = next(futures)
            index = under_way.pop(future.key)
            request, folder = requests[index]
            reply = _reply(future, request, address)
            future.release()
            folder.mkdir(parents=True, exist_ok=True)
            write_files(reply.files, folder)
            yield index, reply.results


class _WorkerWatch:
    """Notices that a cluster which had workers has none left. Dask itself would wait for ever."""

    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self._address = address
        self._had_some = bool(client.nthreads())
        self._last_look = time.monotonic()
        self._lost_at: float | None = None

    def check(self) -> None:
        """Raise SetupError if the scheduler is gone, or has been without workers for too long."""
        now = time.monotonic()
        if now - self._last_look < _COUNT_SECONDS:
            return
        self._last_look = now
        try:
            has_some = bool(self._client.nthreads())
        except OSError:
            raise SetupError(f"--scheduler: lost the connection to {self._address}") from None
        if has_some:
            self._had_some = True
            self._lost_at = None
        elif self._lost_at is not None:
            if now - self._lost_at > stall_seconds():
                raise SetupError(f"--scheduler: the cluster at {self._address} has lost all its workers")
        elif self._had_some:
            self._lost_at = now
            log.warning("%s has lost all its workers; waiting %g s for another", self._address, stall_seconds())


@contextmanager
def _connected(address: str, sender: str) -> Iterator[Any]:
    """Give a Dask client, and end the sender's tasks when the block ends."""
    dask_log = logging.getLogger("distributed")  # it prints tracebacks, and what matters also comes as an exception
    dask_log.handlers = [logging.NullHandler()]
    dask_log.propagate = False
    warnings.filterwarnings("ignore", "Sending large graph")  # tensors have no other way to a worker
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise SetupError(f"--scheduler: cannot connect to {address}: {error}") from None
    with client:
        if not client.nthreads():
            log.info("Waiting for workers to join %s", address)
        try:
            yield client
        except Exception:
            if client.status == "running":
                raise
            raise SetupError(f"--scheduler: lost the connection to {address}") from None
        finally:
            with suppress(Exception):  # the scheduler may be what went wrong
                client.run(stop_tasks_of, sender, on_error="ignore", callback_timeout=_CONNECT_SECONDS)


def _reply(future: Any, request: SimRequest, address: str) -> Reply:
    try:
        reply: Reply = future.result()
    except KilledWorker:
        lost = Failure("crash", "the run was lost, since every worker that took it died")
        return Reply([Result(case.name, lost) for case in request.cases[: request.most_failures]], {})
    except SetupError:
        raise
    except Exception as error:
        raise SetupError(f"--scheduler: the cluster at {address} could not run convdv: {error!r}") from None
    return reply
