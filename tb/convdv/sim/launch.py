"""Runs cases in simulator processes. The verdict comes from the scoreboard's messages, never from an exit status."""

import subprocess
from collections.abc import Generator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from multiprocessing import Pipe
from pathlib import Path

from ..cases import Recipe
from ..results import Result
from .bench import Bench
from .build import BuildSpec, build
from .channel import DESCRIPTOR_VARIABLE, Order, Placed
from .cocotb_env import cocotb_environment
from .post_mortem import cause_of_death

_TEST_MODULE = "convdv.uvm.env"


def simulate(
    bench: Bench, recipes: Sequence[Recipe], folder: Path, keeps_outputs: bool = False
) -> Generator[Result, None, None]:
    """A result for each recipe, in order. A failure ends its simulator, and the next case gets a new one."""
    spec = bench.build_spec()
    executable, done = build(spec), 0
    for number in count(1):
        if done == len(recipes):
            return
        suffix = "" if number == 1 else f"-{number}"
        order = Order(bench, recipes[done:], keeps_outputs)
        for result in _one_simulator(executable, spec, order, folder.resolve(), suffix):
            done += 1
            yield result


def _one_simulator(
    executable: Path, spec: BuildSpec, order: Order, folder: Path, suffix: str
) -> Generator[Result, None, None]:
    bench = order.bench
    command = [str(executable), "+verilator+rand+reset+2", f"+verilator+seed+{bench.state_seed}"]
    if bench.waves:
        command.append(f"+convdv_waves={folder / f'waves{suffix}.fst'}")
    if bench.coverage:
        command.append(f"+verilator+coverage+file+{folder / f'coverage{suffix}.dat'}")
    ours, theirs = Pipe()
    environment = cocotb_environment(spec.top, _TEST_MODULE) | {
        DESCRIPTOR_VARIABLE: str(theirs.fileno()),
        "COCOTB_RESULTS_FILE": "/dev/null",
    }
    log = folder / f"sim{suffix}.log"
    with log.open("w") as output, theirs:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[theirs.fileno()],
        )
    try:
        with suppress(OSError):  # if it has died already, its log says why
            ours.send(order)
        for earlier, recipe in enumerate(order.recipes):
            addresses: Mapping[str, int] = {}
            try:
                while isinstance(result := ours.recv(), Placed):
                    addresses = result.addresses
            except (EOFError, OSError):
                result = Result(recipe.name, cause_of_death(process.wait(), log, spec.sources))
            if result.failure or earlier == len(order.recipes) - 1:
                process.wait()  # it still has waves and coverage to write
            yield replace(result, addresses=addresses, earlier=earlier)
            if result.failure:
                return
    finally:
        ours.close()
        process.kill()
        process.wait()
