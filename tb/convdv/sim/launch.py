"""Runs cases in simulator processes. A pass needs the scoreboard's word, and a simulator that ends well."""

import math
import subprocess
import time
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import count
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from ..errors import SetupError
from ..results import Failure, Result
from .build import BuildSpec, build
from .channel import DESCRIPTOR_VARIABLE, Order, PhasesDone, Placed
from .cocotb_env import cocotb_environment
from .data_files import check_data_was_read, data_environment
from .post_mortem import cause_of_death
from .tether import tethered

_TEST_MODULE = "convdv.uvm.env"
_POLL_SECONDS = 0.2
_FINISH_SECONDS = 300


class _Simulator(NamedTuple):
    process: "subprocess.Popen[bytes]"
    connection: "Connection[Any, Any]"
    log: Path


def simulate(order: Order, folder: Path, stop: Event | None = None) -> Generator[Result, None, None]:
    """A result for each recipe, in order, up to the last failure allowed. Logs and waves go to `folder`.

    A failure ends its simulator, and the next case gets a new one.
    """
    spec = order.bench.build_spec()
    executable, deadline = build(spec, stop), time.monotonic() + (order.time_limit or math.inf)
    for number in count(1):
        if not order.recipes or number > (order.most_failures or math.inf):
            return
        with _started(executable, spec, order, folder.resolve(), "" if number == 1 else f"-{number}") as simulator:
            for earlier, recipe in enumerate(order.recipes):
                result = _next_result(simulator, recipe.name, spec, deadline, stop or Event())
                if result.failure or earlier == len(order.recipes) - 1:
                    _let_finish(simulator.process, stop or Event())
                    if not result.failure and (late := _failure_at_the_end(simulator, spec)):
                        result = replace(result, failure=late, failed_at_end=True)
                if result.failure or earlier in (0, len(order.recipes) - 1):
                    check_data_was_read(simulator.log, order.bench.data_folders())
                yield replace(result, earlier=earlier)
                if result.failure:
                    break
        if result.failure and result.failure.kind == "timeout":
            return
        order = order._replace(recipes=order.recipes[earlier + 1 :])


@contextmanager
def _started(executable: Path, spec: BuildSpec, order: Order, folder: Path, suffix: str) -> Iterator[_Simulator]:
    bench, log = order.bench, folder / f"sim{suffix}.log"
    command = [str(executable), *bench.state_plusargs, *order.plusargs]
    if bench.waves:
        command.append(f"+convdv_waves={folder / f'waves{suffix}.fst'}")
    if bench.coverage:
        command += ["--coverage-per-instance", f"+verilator+coverage+file+{folder / f'coverage{suffix}.dat'}"]
    ours, theirs = Pipe()
    environment = cocotb_environment(spec.top, _TEST_MODULE) | {
        DESCRIPTOR_VARIABLE: str(theirs.fileno()),
        "COCOTB_RESULTS_FILE": "/dev/null",
        **data_environment(bench.data_folders()),
    }
    with ExitStack() as stack:
        stack.enter_context(ours)
        with log.open("w") as output, theirs:
            process = stack.enter_context(
                tethered(command, cwd=folder, env=environment, stdout=output, stderr=output, pass_fds=[theirs.fileno()])
            )
        with suppress(OSError):  # if it has died already, its log says why
            ours.send(bench.resolved())
            ours.send(order._replace(bench=bench.resolved()))
        yield _Simulator(process, ours, log)


def _let_finish(process: "subprocess.Popen[bytes]", stop: Event) -> None:
    """After its last verdict it still has waves and coverage to write. One that hangs there must not hold us."""
    deadline = time.monotonic() + _FINISH_SECONDS
    while process.returncode is None and time.monotonic() < deadline:
        if stop.is_set():
            raise CancelledError
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)


def _failure_at_the_end(simulator: _Simulator, spec: BuildSpec) -> Failure | None:
    """Such as an assertion in a `final` block. It counts against the last job, so that a replay meets it again."""
    if (status := simulator.process.returncode) is None:
        return Failure("timeout", "the simulator did not end after its last job", (("log", str(simulator.log)),))
    with suppress(EOFError, OSError):
        if status == 0 and simulator.connection.poll() and isinstance(simulator.connection.recv(), PhasesDone):
            return None
    cause = cause_of_death(status, simulator.log, spec.sources, "after its last job")
    note = ("note", "the job's results were right; this came when the simulation ended")
    return replace(cause, details=(*cause.details, note))


def _next_result(simulator: _Simulator, name: str, spec: BuildSpec, deadline: float, stop: Event) -> Result:
    addresses: Mapping[str, int] = {}
    while not stop.is_set():
        if time.monotonic() > deadline:
            simulator.process.kill()
            failure = Failure("timeout", "the run passed its time limit", (("log", str(simulator.log)),))
            return Result(name, failure, addresses=addresses)
        try:
            message = simulator.connection.recv() if simulator.connection.poll(_POLL_SECONDS) else None
        except (EOFError, OSError):
            status = simulator.process.wait()
            message = Result(name, cause_of_death(status, simulator.log, spec.sources, "before the job was checked"))
        if isinstance(message, SetupError):
            raise message
        if isinstance(message, Placed):
            addresses = message.addresses
        elif isinstance(message, Result):
            return replace(message, addresses=addresses)
    raise CancelledError
