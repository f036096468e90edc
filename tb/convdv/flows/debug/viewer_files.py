"""Writes the files that show a failure's waves in GTKWave and in Surfer, grouped by stage and marked at the fault."""

import math
from collections.abc import Sequence
from pathlib import Path

from vcd.gtkw import GTKWSave

from convdv.core.clock import CLOCK_PERIOD_PS

from .drawings import CYCLES_BEFORE
from .viewers import GTKWAVE_FILE, SURFER_FILE, WAVES_FILE
from .waves import SignalGroups, Waves, short_name

_WINDOW_PIXELS = (1600, 1000)
_NAMES_PIXELS = 440
_ZOOM = -15.35  # about 48 pixels a cycle, in steps of 1 ps; GTKWave takes the logarithm


def write_viewer_files(
    folder: Path, waves: Waves, groups: SignalGroups, cycle: int, hidden_scopes: Sequence[str] = ()
) -> None:
    """Write both viewers' files beside the waves, with a marker on `cycle`."""
    marker = waves.steps(waves.time_ps(cycle))
    _write_gtkwave_file(folder / GTKWAVE_FILE, waves, groups, marker, hidden_scopes)
    _write_surfer_file(folder / SURFER_FILE, waves, groups, marker)


def _write_gtkwave_file(
    path: Path, waves: Waves, groups: SignalGroups, marker: int, hidden_scopes: Sequence[str]
) -> None:
    """Write a GTKWave session with the signals in their groups, and a marker at the fault."""
    period = waves.steps(CLOCK_PERIOD_PS)
    with path.open("w") as file:
        save = GTKWSave(file)
        save.dumpfile(WAVES_FILE, abspath=False)  # so that the folder can be moved
        save.timestart(max(0, marker - CYCLES_BEFORE * period))
        save.size(*_WINDOW_PIXELS)
        save.zoom_markers(_ZOOM - math.log2(period / CLOCK_PERIOD_PS), marker, a=marker)
        save.sst_expanded(False)
        save.signals_width(_NAMES_PIXELS)
        for stage, names in groups.items():
            with save.group(stage):
                for name in names:
                    alias = short_name(name, hidden_scopes).replace(".", "/")  # GTKWave hides all before the last dot
                    save.trace(waves.gtkwave_name(name), alias, datafmt="dec" if name.endswith("cycle") else "hex")


def _write_surfer_file(path: Path, waves: Waves, groups: SignalGroups, marker: int) -> None:
    commands = []
    for stage, names in groups.items():
        commands.append(f"divider_add {stage.replace(' ', '_')}")
        commands += [f"variable_add {waves.full_name(name)}" for name in names]
    commands += [f"cursor_set {marker}", f"marker_set fault {marker}", "goto_cursor"]
    path.write_text("\n".join(commands) + "\n")
