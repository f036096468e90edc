"""Reads the FST of a failure."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

import pywellen

from convdv.core.clock import CLOCK_PERIOD_PS

from .fst_names import gtkwave_names


class Waves:
    """Signals go by their path below the top module, and times by the job's cycle."""

    def __init__(self, path: Path, top: str, start_ps: int) -> None:
        self.top, self._start_ps = top, start_ps
        self._file = pywellen.Waveform(str(path))
        timescale = self._file.timescale  # the finest precision in the design
        self._steps_per_ps = Fraction(10) ** (-12 - timescale.unit.to_exponent()) / timescale.factor
        self._gtkwave_names = gtkwave_names(path)
        prefix = f"{top}."
        self._variables: dict[str, Any] = {
            variable.full_name.removeprefix(prefix): variable
            for variable in self._file.all_vars()
            if variable.full_name.startswith(prefix) and variable.var_type not in ("Parameter", "Real", "String")
        }

    def __contains__(self, name: str) -> bool:
        return name in self._variables

    def time_ps(self, cycle: int) -> int:
        """The middle of a cycle."""
        return self._start_ps + cycle * CLOCK_PERIOD_PS - CLOCK_PERIOD_PS // 2

    def steps(self, time_ps: int) -> int:
        """Return a time in the file's own unit, in which viewers count too."""
        return int(time_ps * self._steps_per_ps)

    def width(self, name: str) -> int:
        return int(self._variables[name].bitwidth)

    def gtkwave_name(self, name: str) -> str:
        path, width = f"{self.top}.{name}", self.width(name)
        return self._gtkwave_names.get(path, f"{path}[{width - 1}:0]" if width > 1 else path)

    def value(self, name: str, cycle: int) -> int | None:
        value = self._variables[name].signal.value_at(max(0, self.steps(self.time_ps(cycle))))
        if isinstance(value, int):
            return value
        return int(value, 2) if value and not value.strip("01") else None  # it has an X or a Z

    def groups(self, wanted: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
        """Those of the wanted signals that the design has; or else the top module's own."""
        groups = {stage: [name for name in names if name in self] for stage, names in wanted.items()}
        groups = {stage: names for stage, names in groups.items() if names}
        return groups or {"ports": [name for name in self._variables if "." not in name]}
