"""Writes a model's layers as job files, with the data that they ran on."""

from pathlib import Path

from convdv.files.job_files import emitted_paths, note_other_job_files
from convdv.files.names import printable
from convdv_golden import save_job

from .run import ModelRun


def job_file_paths(run: ModelRun, folder: Path) -> list[Path]:
    """Return every file that `write_job_files` may write."""
    return emitted_paths((run.layers[position].file_name for position in run.on_device), folder)


def write_job_files(run: ModelRun, folder: Path) -> int:
    """Write the device's layers that the run reached, and return how many. `expect` is the runtime's result."""
    names = set()
    for position, case in run.cases.items():
        placed = run.layers[position]
        arrays = dict(case.inputs)
        if case.expect:
            arrays["expect"] = case.expect["out"]
        comment_lines = (placed.layer.name, f"{placed.layer.operator} in {run.model.path}")
        save_job(folder / f"{placed.file_name}.toml", case.job, arrays, "\n".join(map(printable, comment_lines)))
        names.add(placed.file_name)
    note_other_job_files(folder, names)
    return len(names)
