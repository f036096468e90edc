"""Writes problems as job files."""

from collections.abc import Mapping
from pathlib import Path

from convdv.files.job_files import check_emitted, emitted_paths, note_other_job_files
from convdv.files.names import printable
from convdv_golden import save_job

from .problem import Problem


def emit(problems: Mapping[str, Problem], folder: Path) -> None:
    check_emitted(emitted_paths(problems, folder))
    for name, problem in problems.items():
        lines = dict.fromkeys(printable(text) for text in (problem.name, problem.origin))
        repeats = [f"occurs {problem.repeats} times"] if problem.repeats > 1 else []
        arrays = None
        if problem.file:
            loaded = problem.file.load()
            expected = {"expect" if key == "out" else f"expect_{key}": it for key, it in loaded.expect.items()}
            arrays = loaded.inputs | expected
        save_job(folder / f"{name}.toml", problem.job, arrays, "\n".join([*lines, *repeats]))
    note_other_job_files(folder, problems)
