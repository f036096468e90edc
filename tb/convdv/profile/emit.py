"""Writes problems as job files."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from convdv_golden import save_job

from ..core.errors import SetupError, note
from .problem import Problem, printable


def emitted_paths(names: Iterable[str], folder: Path) -> list[Path]:
    return [folder / f"{name}{suffix}" for name in names for suffix in (".toml", ".npz")]


def emit(problems: Mapping[str, Problem], folder: Path) -> None:
    for path in emitted_paths(problems, folder):
        if path.exists() and not _was_emitted(path):
            raise SetupError(f"{path}: --emit would overwrite it, and convdv did not write it; choose another folder")
    for name, problem in problems.items():
        lines = dict.fromkeys(printable(text) for text in (problem.name, problem.origin))
        repeats = [f"occurs {problem.repeats} times"] if problem.repeats > 1 else []
        arrays = None
        if problem.file:
            loaded = problem.file.load()
            expected = {"expect" if key == "out" else f"expect_{key}": it for key, it in loaded.expect.items()}
            arrays = loaded.inputs | expected
        save_job(folder / f"{name}.toml", problem.job, arrays, "\n".join([*lines, *repeats]))
    if others := sum(path.stem not in problems for path in folder.glob("*.toml")):
        note(f"{folder} also holds {others} job files from before")


def _was_emitted(path: Path) -> bool:
    job_file = path.with_suffix(".toml")
    text = job_file.read_text(errors="replace") if job_file.is_file() else ""
    return bool(re.match(r"(#.*\n)+version = 1\nop = ", text)) and (path == job_file or f'"{path.name}"' in text)
