"""Writes problems as job files."""

from collections.abc import Mapping
from pathlib import Path

from convdv.files.job_files import check_emitted, emitted_paths, note_other_job_files
from convdv.files.names import printable
from convdv_golden import save_job

from .problem import Problem


def write_job_files(problems: Mapping[str, Problem], folder: Path) -> None:
    """Write each problem under its name. A job file's own tensors go with it."""
    check_emitted(emitted_paths(problems, folder))
    for name, problem in problems.items():
        arrays = None
        if problem.file:
            loaded = problem.file.load()
            arrays = dict(loaded.inputs)
            for key, expected in loaded.expect.items():
                arrays["expect" if key == "out" else f"expect_{key}"] = expected
        save_job(folder / f"{name}.toml", problem.job, arrays, _comment(problem))
    note_other_job_files(folder, problems)


def _comment(problem: Problem) -> str:
    lines = [printable(problem.name)]
    if problem.origin != problem.name:
        lines.append(printable(problem.origin))
    if problem.repeats > 1:
        lines.append(f"occurs {problem.repeats} times")
    return "\n".join(lines)
