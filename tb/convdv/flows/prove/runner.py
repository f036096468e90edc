"""Runs a device's proofs side by side."""

import hashlib
import shlex
import tempfile
import time
from collections.abc import Generator, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from threading import Event
from typing import NamedTuple

from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError, suggest
from convdv.core.results import Result
from convdv.design.snapshot import take_snapshot
from convdv.device.checks import skipped_checks
from convdv.device.proofs import ArithmeticProof, Proof, ProtocolProof, checked_proofs
from convdv.run.scheduler import run_tasks
from convdv.tools.toolchain import cores, yosys

from .sources import Sources, sources_of
from .workspace import NotProved, Workspace

TIME_LIMIT = 900  # seconds a proof; far above a busy machine's times


class Task(NamedTuple):
    """Holds a proof that is ready to run."""

    proof: Proof
    sources: Sources
    command: str  # the command that repeats it
    waived: tuple[str, ...] = ()  # the adapter's `skip_checks`

    @property
    def digest(self) -> bytes:
        """A hash of the proof's name and files."""
        files = (*self.sources.files, *filter(None, [self.sources.spec]))
        snapshot = take_snapshot(files, tuple(f"-I{folder}" for folder in self.sources.folders))
        return hashlib.sha256(f"{self.proof.name} {snapshot.digest}".encode()).digest()


def tasks_of(sim_config: SimConfig) -> list[Task]:
    """Return a task for each proof that the adapter declares, or raise SetupError."""
    device = sim_config.load_device()
    if not (proofs := checked_proofs(device.proofs)):
        raise SetupError(f"{type(device).__name__} declares no `proofs`; docs/guides/proofs.md says how")
    command = ["convdv", "prove", *sim_config.source_flags, "--only"]
    waived = tuple(skipped_checks(device))
    return [Task(proof, sources_of(proof, device), shlex.join([*command, proof.name]), waived) for proof in proofs]


def chosen(tasks: Sequence[Task], patterns: Sequence[str], quick: bool, where: str) -> list[Task]:
    """Return the tasks whose names match any pattern, or all without patterns. Messages start with `where`."""
    names = [task.proof.name for task in tasks]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            raise SetupError(f"{where}: there is no proof '{pattern}'{suggest(pattern, names)}")
    named = [task for task in tasks if any(fnmatchcase(task.proof.name, pattern) for pattern in patterns or ["*"])]
    if not (kept := [task for task in named if task.proof.quick or not quick]):
        raise SetupError(f"{where}: none of the chosen proofs is marked as quick")
    return kept


def has_solver() -> bool:
    """Return whether the `prove` extra is installed."""
    return find_spec("bitwuzla") is not None


def check_tools() -> None:
    """Get Yosys, or raise SetupError if a tool for proofs is missing."""
    if not has_solver():
        raise SetupError("proofs need the solver Bitwuzla; install it with: pip install 'convdv[prove]'")
    yosys()


def proof_files(tasks: Sequence[Task], folder: str) -> list[str]:
    """Return the names of all files that the tasks may write into a folder."""
    return [f"{folder}/{task.proof.name}.{suffix}" for task in tasks for suffix in ("log", "vcd")]


def prove_all(
    tasks: Sequence[Task], folder: Path, workers: int | None, seconds: float
) -> Generator[tuple[int, Result], None, None]:
    """Yield each task's index and result, as it ends. Logs and waves go to `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    refuted = Event()

    def run(index: int, stop: Event) -> Iterator[tuple[int, Result]]:
        yield index, _prove(tasks[index], folder, seconds, stop, refuted)

    # Quick ones go first: their counterexamples cut short the slow proofs that the same fault breaks.
    indices = sorted(range(len(tasks)), key=lambda index: not tasks[index].proof.quick)
    yield from run_tasks([partial(run, index) for index in indices], min(workers or cores(), cores()))


def _prove(task: Task, folder: Path, seconds: float, stop: Event, refuted: Event) -> Result:
    """Run one proof, and return its result."""
    from .arithmetic import prove_arithmetic  # these import pyslang
    from .protocol import prove_protocol

    proof = task.proof
    start = time.monotonic()
    log = folder / f"{proof.name}.log"
    waves = folder / f"{proof.name}.vcd"
    log.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory(prefix="convdv-prove-") as scratch:
        space = Workspace(Path(scratch), log, waves, start + seconds, stop, refuted, task.waived)
        try:
            if isinstance(proof, ArithmeticProof):
                metrics = prove_arithmetic(proof, task.sources, space)
            else:
                assert isinstance(proof, ProtocolProof)
                metrics = prove_protocol(proof, task.sources, space)
        except NotProved as error:
            if error.failure.kind == "counterexample":
                refuted.set()
            result = Result(proof.name, error.failure, seconds=time.monotonic() - start)
            return result.with_details(("log", str(log)), ("replay", task.command))
    return Result(proof.name, metrics=metrics, seconds=time.monotonic() - start)
