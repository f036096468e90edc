"""Reads the FST of a failure."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from pathlib import Path

import pywellen

from convdv.core.clock import CLOCK_PERIOD_PS

from .fst_names import gtkwave_names

SignalGroups = Mapping[str, Sequence[str]]
"""The names of some signals, for each stage of a device."""

_PICOSECOND_EXPONENT = -12
_MOST_PARTS = 4
_NOT_SIGNALS = ("Parameter", "Real", "String")


class Waves:
    """Gives the values of signals by their names, and by the cycle of the job.

    A name is a path below the device's own top module. If that has no such signal, the path starts at the wrapper.
    """

    def __init__(self, path: Path, top: str, start_ps: int, device_instance: str | None = None) -> None:
        """Open a file.

        Args:
            path: The FST.
            top: The module that was simulated, or nothing if the file has no scope for that.
            start_ps: When the job started.
            device_instance: The device's instance in that module, if it is a generated wrapper.
        """
        self._top_prefix = f"{top}." if top else ""
        self._start_ps = start_ps
        self._device_scope = f"{self._top_prefix}{device_instance}" if device_instance else top
        self._file = pywellen.Waveform(str(path))
        self._variables = {
            variable.full_name: variable for variable in self._file.all_vars() if variable.var_type not in _NOT_SIGNALS
        }
        self._gtkwave_names = gtkwave_names(path)
        timescale = self._file.timescale  # the finest precision in the design
        self._steps_per_ps = Fraction(10) ** (_PICOSECOND_EXPONENT - timescale.unit.to_exponent()) / timescale.factor

    def __contains__(self, name: str) -> bool:
        return self.full_name(name) in self._variables

    def full_name(self, name: str) -> str:
        """Return a signal's whole path in the file."""
        in_device = f"{self._device_scope}.{name}"
        return in_device if in_device in self._variables else f"{self._top_prefix}{name}"

    def gtkwave_name(self, name: str) -> str:
        full_name = self.full_name(name)
        width = self.width(name)
        usual_name = f"{full_name}[{width - 1}:0]" if width > 1 else full_name
        return self._gtkwave_names.get(full_name, usual_name)

    def width(self, name: str) -> int:
        return int(self._variables[self.full_name(name)].bitwidth)

    def is_output(self, name: str) -> bool:
        """Return whether a signal is an output port of its module."""
        return str(self._variables[self.full_name(name)].direction) == "Output"

    def device_signals(self) -> list[str]:
        """Return the names of all signals in the device."""
        prefix = f"{self._device_scope}."
        return [name.removeprefix(prefix) for name in self._variables if name.startswith(prefix)]

    def names_of(self, path: str) -> list[str]:
        """Return the name of the signal with a whole path, or the names of its first few elements or fields."""
        found = [path] if path in self._variables else [name for name in self._variables if name.startswith(f"{path}.")]
        return [
            name.removeprefix(f"{self._device_scope}.").removeprefix(self._top_prefix) for name in found[:_MOST_PARTS]
        ]

    def changes(self, name: str) -> dict[int, object]:
        """Return a signal's new value for each time, in ps, at which it changes."""
        return {int(step / self._steps_per_ps): value for step, value in self._variables[self.full_name(name)].signal}

    @cached_property
    def end_ps(self) -> int:
        """The time of the last change of any signal."""
        last_steps = (
            signal[len(signal) - 1][0] for variable in self._variables.values() if len(signal := variable.signal)
        )
        return int(max(last_steps, default=0) / self._steps_per_ps)

    def value(self, name: str, cycle: int) -> int | None:
        """Return a signal's value in the middle of a cycle, or None if it has an X or a Z, or was not recorded."""
        return self.value_at(name, self.time_ps(cycle))

    def value_at(self, name: str, time_ps: int) -> int | None:
        """Return a signal's value at a time, as `value` does."""
        value = self._variables[self.full_name(name)].signal.value_at(max(0, self.steps(time_ps)))
        if isinstance(value, int):
            return value
        is_binary = value and not value.strip("01")
        return int(value, 2) if is_binary else None

    def cycle_at(self, time_ps: int) -> int:
        """Return the first cycle whose middle is not before a time."""
        return math.ceil((time_ps - self.time_ps(0)) / CLOCK_PERIOD_PS)

    def time_ps(self, cycle: int) -> int:
        """Return the time in the middle of a cycle."""
        return self._start_ps + cycle * CLOCK_PERIOD_PS - CLOCK_PERIOD_PS // 2

    def steps(self, time_ps: int) -> int:
        """Return a time in the file's own unit, in which viewers count too."""
        return int(time_ps * self._steps_per_ps)

    def groups(self, wanted: SignalGroups) -> dict[str, list[str]]:
        """Return the wanted signals that the design has, or if there are none, the top module's own."""
        groups = {}
        for stage, names in wanted.items():
            if present := [name for name in names if name in self]:
                groups[stage] = present
        if groups:
            return groups
        below_top = (
            name.removeprefix(self._top_prefix) for name in self._variables if name.startswith(self._top_prefix)
        )
        return {"ports": [name for name in below_top if "." not in name]}


def short_name(name: str, hidden_scopes: Sequence[str]) -> str:
    """Return a signal's label: its name without the outer scopes, and with array elements as HDL writes them."""
    for scope in hidden_scopes:
        name = name.removeprefix(f"{scope}.")
    return name.replace(".[", "[")
