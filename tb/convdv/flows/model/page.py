"""Writes the page of a model's run, with every layer and a plot of their cycles."""

from collections.abc import Sequence
from pathlib import Path

from convdv.files.pages import write_page

from .rows import cycles_of, layer_row, status_of, total_row
from .run import ModelRun

PAGE_FILE = "report.html"


def write_model_page(path: Path, run: ModelRun, verdict: str, lines: Sequence[str]) -> None:
    """Write the page. `verdict` is the command's last line, and `lines` are its other findings."""
    positions = range(len(run.layers))
    write_page(
        path,
        "model.html",
        name=run.model.path.name,
        verdict=verdict,
        lines=lines,
        rows=[layer_row(run, position) for position in positions],
        statuses=[status_of(run, position) for position in positions],
        total=total_row(run),
        bars={position: int(cycles) for position in run.on_device if (cycles := cycles_of(run, position))},
    )
