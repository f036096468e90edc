"""Job files as cases: finding them, naming them, and the conditions under which they run."""

import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from convdv.core.cases import Case, Conditions
from convdv.core.errors import SetupError, note
from convdv.core.timing import random_timing
from convdv.device.base import Device, refusal_of
from convdv.device.job_options import additions_of, job_for
from convdv_golden import Job, JobError, JobFile, load_tensors, read_job

from .output_folder import failed_jobs
from .replay import Replay, read_replay

_EMITTED_HEADING = re.compile(r"(#.*\n)+version = 1\n(device = .*\n)?op = ")
_STALLED_ALIGNMENT = 4  # bytes


class ParsedJob(NamedTuple):
    """Holds a job file that has been read. It holds no array, so memory does not grow with the number of jobs."""

    path: Path
    job: Job
    tensors: Path | None  # without a file of them, the inputs are random

    def load(self) -> JobFile:
        """Return the job with its arrays."""
        return load_tensors(self.path, self.job, self.tensors)

    def for_device(self, device: Device) -> "ParsedJob":
        """Return a copy with the job as the device gets it. Its own tensors may depend on its configuration."""
        return self._replace(job=job_for(device, self.job))

    def absolute(self) -> "ParsedJob":
        """Return a copy with absolute paths, for a process in another folder."""
        return ParsedJob(self.path.absolute(), self.job, self.tensors and self.tensors.absolute())


def parse_job(path: Path, device: Device | None = None) -> ParsedJob:
    """Read a job file, which may use the device's own options. Raise JobError if it is wrong."""
    return ParsedJob(path, *read_job(path, additions_of(device) if device else None))


class FileCase(NamedTuple):
    """Stands for the case of a job file, until its arrays are needed."""

    name: str
    file: ParsedJob
    conditions: Conditions

    def load(self, device: Device) -> Case:
        loaded = self.file.for_device(device).load()
        return Case(self.name, loaded.job, loaded.inputs, loaded.expect, self.conditions)


def replayed_conditions(replay: Replay | None, device: Device) -> Conditions:
    """Return the conditions of a job file that has this replay file, with any partners loaded."""
    if not replay:
        return Conditions()

    def partner(path: Path) -> Case:
        own = read_replay(path)
        name = f"{path.parent.name}/{path.stem}"
        case = FileCase(name, parse_job(path, device), own.conditions if own else Conditions()).load(device)
        if refusal := refusal_of(device, case.job, case.inputs):
            raise JobError(f"{path}: {refusal}")
        return case

    ahead, behind = tuple(map(partner, replay.ahead)), tuple(map(partner, replay.behind))
    return replace(replay.conditions, ahead=ahead, behind=behind)


def stalled(name: str, seed: int) -> Conditions:
    """Return random bus timing and addresses for a job, which do not depend on the other jobs of the run."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode(errors="surrogateescape"))])
    return Conditions(int(rng.integers(1 << 32)), random_timing(rng), alignment=_STALLED_ALIGNMENT)


def find_job_files(arguments: Sequence[Path], out: Path) -> dict[str, Path]:
    """Return the job files among and below the arguments, by name, for a command that writes to `out`.

    A folder that cannot be listed becomes a job that cannot be read.
    """
    found: dict[str, Path] = {}
    for argument in arguments:
        for name, path in _named_job_files(argument):
            if name in found:
                raise SetupError(f"two jobs are named '{name}', {found[name]} and {path}; their results would collide")
            found[name] = path
    return _without_saved_copies(found, out, arguments)


def _named_job_files(argument: Path) -> list[tuple[str, Path]]:
    if not argument.is_dir():
        return [(argument.stem, argument)]
    paths = sorted(_job_files_below(argument))
    if not paths:
        raise SetupError(f"{argument}: holds no job files (*.toml)")
    return [(path.relative_to(argument).with_suffix("").as_posix(), path) for path in paths]


def _job_files_below(folder: Path, ancestors: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the job files. Links are followed, but not round in a circle."""
    try:
        if folder.resolve() in ancestors:
            return
        for path in list(folder.iterdir()):
            is_broken_link_to_folder = path.is_symlink() and not path.exists() and not path.suffix
            if path.is_dir() or is_broken_link_to_folder:
                yield from _job_files_below(path, (*ancestors, folder.resolve()))
            elif path.suffix.lower() == ".toml":
                yield path
    except (OSError, RuntimeError):  # the second is for a link that leads to itself
        yield folder / "*.toml"


def _without_saved_copies(found: dict[str, Path], out: Path, arguments: Sequence[Path]) -> dict[str, Path]:
    """Leave out the failures that an earlier run into `out` saved of these very jobs, unless they were asked for."""
    copies = {(out / "failures" / name).resolve() for name in failed_jobs(out).intersection(found)}
    for argument in arguments:
        copies -= {argument.resolve(), *argument.resolve().parents}
    if not copies:
        return found
    kept = {name: path for name, path in found.items() if copies.isdisjoint(path.resolve().parents)}
    if len(kept) < len(found):
        note(f"{out / 'failures'} holds an earlier run's copies of these jobs, which are not run a second time")
    return kept


def emitted_paths(names: Iterable[str], folder: Path) -> list[Path]:
    """Return the files that `--emit` writes for jobs of these names."""
    return [folder / f"{name}{suffix}" for name in names for suffix in (".toml", ".npz")]


def check_emitted(paths: Iterable[Path]) -> None:
    """Raise SetupError if one of the files exists, and an earlier `--emit` did not write it."""
    for path in paths:
        if path.exists() and not _was_emitted(path):
            raise SetupError(f"{path}: --emit would overwrite it, and convdv did not write it; choose another folder")


def note_other_job_files(folder: Path, names: Collection[str]) -> None:
    """Tell the user if the folder holds job files with other names than these."""
    others = [path for path in folder.glob("*.toml") if path.stem not in names]
    if others:
        note(f"{folder} also holds {len(others)} job files from before")


def _was_emitted(path: Path) -> bool:
    job_file = path.with_suffix(".toml")
    if not job_file.is_file():
        return False
    text = job_file.read_text(errors="replace")
    is_its_own = path == job_file or f'"{path.name}"' in text
    return is_its_own and bool(_EMITTED_HEADING.match(text))
