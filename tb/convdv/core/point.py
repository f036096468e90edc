"""A point of the design space: parameters over those of a configuration, and the memory's timing."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from .timing import BusTiming

Value = float | str
MEMORY_KEYS = ("latency", "bandwidth", "in_flight")
LARGEST_SETTING = 0xFFFF
_USUAL = BusTiming()


class MemoryTiming(NamedTuple):
    """The memory without stalls, as `Device.predict_cycles` gets it."""

    latency: int = _USUAL.max_latency  # cycles from a read's address to its first beat
    bandwidth: float = math.inf  # bytes a cycle each way, and no more than `bus_bytes`
    in_flight: int = _USUAL.in_flight  # bursts, each way


@dataclass(frozen=True)
class Point:
    """What is None is left to the test, or to the default."""

    parameters: tuple[tuple[str, Value], ...] = ()
    latency: int | None = None
    bandwidth: int | None = None
    in_flight: int | None = None

    def __post_init__(self) -> None:
        for name, value in self.parameters:
            if not re.fullmatch(r"[A-Za-z_][\w$]*", name, re.ASCII):
                raise ValueError(f"{name!r} cannot be the name of a parameter")
            if not isinstance(value, int | float | str) or (isinstance(value, float) and not math.isfinite(value)):
                raise ValueError(f"the parameter {name} must be a finite number or text, not {value!r}")
        for key, value in self.memory.items():
            if type(value) is not int or not 1 <= value <= LARGEST_SETTING:
                raise ValueError(f"{key} must be a whole number from 1 to {LARGEST_SETTING:,}, not {value!r}")
        plain = {name: int(value) if isinstance(value, bool) else value for name, value in self.parameters}
        object.__setattr__(self, "parameters", tuple(sorted(plain.items())))

    @classmethod
    def from_facts(cls, facts: Mapping[str, Any]) -> Self:
        return cls(tuple(facts.get("parameters", {}).items()), *(facts.get(key) for key in MEMORY_KEYS))

    @property
    def facts(self) -> dict[str, Any]:
        """For a JSON file. What is not set is left out."""
        return ({"parameters": dict(self.parameters)} if self.parameters else {}) | self.memory

    @property
    def memory(self) -> dict[str, int]:
        return {key: value for key in MEMORY_KEYS if (value := getattr(self, key)) is not None}

    @property
    def flags(self) -> list[str]:
        parameters = [word for name, value in self.parameters for word in ("--param", f"{name}={value}")]
        return parameters + [word for key, value in self.memory.items() for word in (flag_of(key), str(value))]

    def __bool__(self) -> bool:
        return bool(self.facts)

    def __str__(self) -> str:
        return " ".join(f"{name}={value}" for name, value in (*self.parameters, *self.memory.items()))

    def over(self, other: "Point") -> "Point":
        return replace(other, parameters=(*other.parameters, *self.parameters), **self.memory)

    def departure(self, parameters: Mapping[str, Value]) -> "Point":
        """Without what a configuration with these parameters, and the usual memory, have anyway."""
        usual = MemoryTiming()._asdict()
        memory = {key: value for key, value in self.memory.items() if value != usual[key]}
        return Point(tuple(it for it in self.parameters if parameters.get(it[0]) != it[1]), **memory)

    def fixed_in(self, timing: BusTiming) -> BusTiming:
        """The stalls and the other freedoms stay."""
        if self.latency:
            timing = replace(timing, min_latency=self.latency, max_latency=self.latency)
        return replace(
            timing, bandwidth=self.bandwidth or timing.bandwidth, in_flight=self.in_flight or timing.in_flight
        )

    def memory_timing(self, bus_bytes: float | None) -> MemoryTiming:
        timing = self.fixed_in(_USUAL)
        bandwidth = min(self.bandwidth or math.inf, bus_bytes or math.inf)
        return MemoryTiming(timing.max_latency, bandwidth, timing.in_flight)


def flag_of(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def parameter_value(text: str) -> Value:
    """A number if it is written as one. A sized Verilog number stays text, as in `configs`."""
    if re.fullmatch(r"[-+]?[0-9]+(_[0-9]+)*", text):
        return int(text)
    if re.fullmatch(r"0[xX][0-9a-fA-F]+(_[0-9a-fA-F]+)*", text):
        return int(text, 16)
    return float(text) if re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", text) else text
