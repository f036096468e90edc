"""Points of the design space: parameters over those of a configuration, and the memory's timing."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from .timing import BusTiming

Value = float | str  # the value of a parameter
MEMORY_KEYS = ("latency", "bandwidth", "in_flight")
LARGEST_SETTING = 0xFFFF  # the harness holds each of those in 16 bits

_USUAL = BusTiming()
_PARAMETER_NAME = re.compile(r"[A-Za-z_][\w$]*", re.ASCII)
_DECIMAL = re.compile(r"[-+]?[0-9]+(_[0-9]+)*")
_HEXADECIMAL = re.compile(r"0[xX][0-9a-fA-F]+(_[0-9a-fA-F]+)*")
_REAL = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


class MemoryTiming(NamedTuple):
    """Describes the memory without stalls, for `Device.predict_cycles`.

    Attributes:
        latency: The cycles from a read's address to its first beat.
        bandwidth: The bytes a cycle each way, which are no more than the device's `bus_bytes`.
        in_flight: The bursts that the memory takes at a time, each way.
    """

    latency: int = _USUAL.max_latency
    bandwidth: float = math.inf
    in_flight: int = _USUAL.in_flight


@dataclass(frozen=True)
class Point:
    """Holds parameters and a memory's timing. A setting that is None is left to the test, or to the default.

    A point that sets nothing is false.
    """

    parameters: tuple[tuple[str, Value], ...] = ()  # sorted by name; of two with one name the later one stays
    latency: int | None = None
    bandwidth: int | None = None
    in_flight: int | None = None

    def __post_init__(self) -> None:
        for name, value in self.parameters:
            _check_parameter(name, value)
        for key, value in self.memory.items():
            if type(value) is not int or not 1 <= value <= LARGEST_SETTING:
                raise ValueError(f"{key} must be a whole number from 1 to {LARGEST_SETTING:,}, not {value!r}")
        by_name = {name: int(value) if isinstance(value, bool) else value for name, value in self.parameters}
        object.__setattr__(self, "parameters", tuple(sorted(by_name.items())))

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any]) -> Self:
        """Return the point whose `facts` these are."""
        parameters = tuple(facts.get("parameters", {}).items())
        return cls(parameters, **{key: facts[key] for key in MEMORY_KEYS if key in facts})

    @property
    def facts(self) -> dict[str, object]:
        """The settings for a JSON file. What is not set is left out."""
        if self.parameters:
            return {"parameters": dict(self.parameters), **self.memory}
        return dict(self.memory)

    @property
    def memory(self) -> dict[str, int]:
        """The settings of the memory that are given."""
        settings = {key: getattr(self, key) for key in MEMORY_KEYS}
        return {key: value for key, value in settings.items() if value is not None}

    @property
    def flags(self) -> list[str]:
        """The flags that give this point on a command line."""
        flags = []
        for name, value in self.parameters:
            flags += ["--param", f"{name}={value}"]
        for key, value in self.memory.items():
            flags += [flag_of(key), str(value)]
        return flags

    def __bool__(self) -> bool:
        return bool(self.parameters or self.memory)

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in (*self.parameters, *self.memory.items()))

    def over(self, other: "Point") -> "Point":
        """Return the settings of both points. Where both have one, this point's wins."""
        return replace(other, parameters=(*other.parameters, *self.parameters), **self.memory)

    def without_defaults(self, parameters: Mapping[str, Value]) -> "Point":
        """Return the settings that differ from a configuration with these parameters, and from the usual memory."""
        usual_memory = MemoryTiming()._asdict()
        memory = {key: value for key, value in self.memory.items() if value != usual_memory[key]}
        changed = tuple((name, value) for name, value in self.parameters if parameters.get(name) != value)
        return Point(changed, **memory)

    def fixed_in(self, timing: BusTiming) -> BusTiming:
        """Return the timing with this point's settings of the memory. Its stalls and bus behaviours stay."""
        if self.latency:
            timing = replace(timing, min_latency=self.latency, max_latency=self.latency)
        if self.bandwidth:
            timing = replace(timing, bandwidth=self.bandwidth)
        if self.in_flight:
            timing = replace(timing, in_flight=self.in_flight)
        return timing

    def memory_timing(self, bus_bytes: float | None) -> MemoryTiming:
        """Return the memory at this point, for a device whose bus moves so many bytes a cycle."""
        timing = self.fixed_in(_USUAL)
        bandwidth = min(self.bandwidth or math.inf, bus_bytes or math.inf)
        return MemoryTiming(timing.max_latency, bandwidth, timing.in_flight)


def flag_of(key: str) -> str:
    """Return the command line's flag for one of `MEMORY_KEYS`."""
    return f"--{key.replace('_', '-')}"


def parameter_value(text: str) -> Value:
    """Return the text as a number if it is written as one. A sized Verilog number stays text, as in `configs`."""
    if _DECIMAL.fullmatch(text):
        return int(text)
    if _HEXADECIMAL.fullmatch(text):
        return int(text, 16)
    if _REAL.fullmatch(text):
        return float(text)
    return text


def _check_parameter(name: str, value: object) -> None:
    if not _PARAMETER_NAME.fullmatch(name):
        raise ValueError(f"{name!r} cannot be the name of a parameter")
    is_finite_real = isinstance(value, float) and math.isfinite(value)
    if not (is_finite_real or isinstance(value, int | str)):
        raise ValueError(f"the parameter {name} must be a finite number or text, not {value!r}")
