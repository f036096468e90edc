"""Writes a model's layers as job files, with the data that they ran on."""

from pathlib import Path

from convdv.files.job_files import emitted_paths, note_other_job_files
from convdv.files.names import printable
from convdv_golden import save_job

from .placement import PlacedLayer
from .run import ModelRun


def job_file_paths(run: ModelRun, folder: Path) -> list[Path]:
    """Return every file that `write_job_files` may write."""
    return emitted_paths((name for placed in run.layers for name in _job_names(placed)), folder)


def write_job_files(run: ModelRun, folder: Path) -> int:
    """Write the device's layers that the run reached, and return how many. `expect` is the runtime's result."""
    names = set()
    for position, cases in run.cases.items():
        placed = run.layers[position]
        comment_lines = [placed.layer.name, f"{placed.layer.operator} in {run.model.path}"]
        if placed.lowering:
            comment_lines.append(f"one of {placed.lowering}")
        for name, case in zip(_job_names(placed), cases, strict=False):
            arrays = dict(case.inputs)
            if case.expect:
                arrays["expect"] = case.expect["out"]
            save_job(folder / f"{name}.toml", case.job, arrays, "\n".join(map(printable, comment_lines)))
            names.add(name)
    note_other_job_files(folder, names)
    return len(names)


def _job_names(placed: PlacedLayer) -> list[str]:
    if placed.job_count == 1:
        return [placed.file_name]
    return [f"{placed.file_name}-{number}" for number in range(1, placed.job_count + 1)]
