"""Files that open a failure's waves in GTKWave and in Surfer, grouped by stage and marked at the fault."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from vcd.gtkw import GTKWSave

from convdv.core.clock import CLOCK_PERIOD_PS

from .waves import Waves

_CYCLES_BEFORE = 14
_ZOOM = -15.35  # about 48 pixels a cycle, in steps of 1 ps; GTKWave takes the logarithm


def write_viewer_files(
    folder: Path, waves: Waves, groups: Mapping[str, Sequence[str]], cycle: int, hidden: Sequence[str] = ()
) -> None:
    marker, period = waves.steps(waves.time_ps(cycle)), waves.steps(CLOCK_PERIOD_PS)
    with (folder / "waves.gtkw").open("w") as file:
        save = GTKWSave(file)
        save.dumpfile("waves.fst", abspath=False)  # so that the folder can be moved
        save.timestart(max(0, marker - _CYCLES_BEFORE * period))
        save.size(1600, 1000)
        save.zoom_markers(_ZOOM - math.log2(period / CLOCK_PERIOD_PS), marker, a=marker)
        save.sst_expanded(False)
        save.signals_width(440)
        for stage, names in groups.items():
            with save.group(stage):
                for name in names:
                    alias = short_name(name, hidden).replace(".", "/")  # GTKWave hides all before the last dot
                    save.trace(waves.gtkwave_name(name), alias, datafmt="dec" if name.endswith("cycle") else "hex")

    commands = []
    for stage, names in groups.items():
        commands += [f"divider_add {stage.replace(' ', '_')}", *(f"variable_add {waves.top}.{name}" for name in names)]
    commands += [f"cursor_set {marker}", f"marker_set fault {marker}", "goto_cursor"]
    (folder / "waves.sucl").write_text("\n".join(commands) + "\n")


def short_name(name: str, hidden_scopes: Sequence[str]) -> str:
    for scope in hidden_scopes:
        name = name.removeprefix(f"{scope}.")
    return name.replace(".[", "[")
