"""Writes a model's layers as job files, with the data that they ran on."""

from pathlib import Path

from convdv.files.job_files import emitted_paths, note_other_job_files
from convdv.files.names import printable
from convdv_golden import save_job

from .run import ModelRun


def paths(run: ModelRun, folder: Path) -> list[Path]:
    return emitted_paths((run.layers[position].file_name for position in run.on_device), folder)


def emit(run: ModelRun, folder: Path) -> int:
    """Returns how many layers it wrote: those that the run reached. `expect` is the runtime's result."""
    for position, case in run.cases.items():
        layer, file_name, *_ = run.layers[position]
        arrays = {**case.inputs, **({"expect": case.expect["out"]} if case.expect else {})}
        comment = "\n".join(map(printable, (layer.name, f"{layer.operator} in {run.model.path}")))
        save_job(folder / f"{file_name}.toml", case.job, arrays, comment)
    note_other_job_files(folder, {run.layers[position].file_name for position in run.cases})
    return len(run.cases)
