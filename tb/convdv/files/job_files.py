"""Job files as cases: finding them, naming them, and the conditions under which they run."""

import re
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from convdv.core.cases import Case, Conditions
from convdv.core.errors import SetupError, note
from convdv.core.timing import random_timing
from convdv.device.base import Device
from convdv_golden import Job, JobFile, load_tensors, read_job

from .output_folder import failed_jobs


class ParsedJob(NamedTuple):
    """A job file, read once. It holds no array, so memory does not grow with the number of jobs."""

    path: Path
    job: Job
    tensors: Path | None

    def load(self) -> JobFile:
        return load_tensors(self.path, self.job, self.tensors)

    def absolute(self) -> "ParsedJob":
        """For a process in another folder."""
        return ParsedJob(self.path.absolute(), self.job, self.tensors and self.tensors.absolute())


def parse_job(path: Path) -> ParsedJob:
    return ParsedJob(path, *read_job(path))


class FileCase(NamedTuple):
    name: str
    file: ParsedJob
    conditions: Conditions

    def load(self, device: Device) -> Case:
        loaded = self.file.load()
        return Case(self.name, loaded.job, loaded.inputs, loaded.expect, self.conditions)


def find_job_files(arguments: Sequence[Path], out: Path) -> dict[str, Path]:
    """Each job's name and file. A folder that cannot be listed is a job that cannot be read."""
    found: dict[str, Path] = {}
    for argument in arguments:
        pairs = [(argument.stem, argument)]
        if argument.is_dir():
            if not (below := sorted(_job_files_below(argument))):
                raise SetupError(f"{argument}: holds no job files (*.toml)")
            pairs = [(path.relative_to(argument).with_suffix("").as_posix(), path) for path in below]
        for name, path in pairs:
            if name in found:
                raise SetupError(f"two jobs are named '{name}', {found[name]} and {path}; their results would collide")
            found[name] = path
    return _without_copies(found, out, {argument.resolve() for argument in arguments})


def _job_files_below(folder: Path, around: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Links are followed, but not round in a circle."""
    try:
        for path in list(folder.iterdir()) if folder.resolve() not in around else ():
            if path.is_dir() or (path.is_symlink() and not path.exists() and not path.suffix):
                yield from _job_files_below(path, (*around, folder.resolve()))
            elif path.suffix.lower() == ".toml":
                yield path
    except (OSError, RuntimeError):  # the second is for a link that leads to itself
        yield folder / "*.toml"


def _without_copies(found: dict[str, Path], out: Path, arguments: Collection[Path]) -> dict[str, Path]:
    """The failure that an earlier run into `out` saved of one of these very jobs is not one more job."""
    failed = failed_jobs(out)
    copies = {(out / "failures" / name).resolve() for name in found if name in failed}
    copies -= {folder for argument in arguments for folder in (argument, *argument.parents)}
    kept = (
        {name: path for name, path in found.items() if copies.isdisjoint(path.absolute().resolve().parents)}
        if copies
        else found
    )
    if len(kept) < len(found):
        note(f"{out / 'failures'} holds an earlier run's copies of these jobs, which are not run a second time")
    return kept


def emitted_paths(names: Iterable[str], folder: Path) -> list[Path]:
    return [folder / f"{name}{suffix}" for name in names for suffix in (".toml", ".npz")]


def check_emitted(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.exists() and not _was_emitted(path):
            raise SetupError(f"{path}: --emit would overwrite it, and convdv did not write it; choose another folder")


def note_other_job_files(folder: Path, names: Collection[str]) -> None:
    if others := sum(path.stem not in names for path in folder.glob("*.toml")):
        note(f"{folder} also holds {others} job files from before")


def _was_emitted(path: Path) -> bool:
    job_file = path.with_suffix(".toml")
    text = job_file.read_text(errors="replace") if job_file.is_file() else ""
    return bool(re.match(r"(#.*\n)+version = 1\n(device = .*\n)?op = ", text)) and (
        path == job_file or f'"{path.name}"' in text
    )


def stalled(name: str, seed: int) -> Conditions:
    """Random bus timing and addresses, which do not depend on the other jobs of the run."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode(errors="surrogateescape"))])
    return Conditions(int(rng.integers(1 << 32)), random_timing(rng), alignment=4)
