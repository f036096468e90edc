"""Refuses a point of the design space that the design cannot take, before anything is built."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError, suggest
from convdv.core.point import Point, Value, flag_of
from convdv.design.hdl_text import without_comments
from convdv.design.snapshot import read_source
from convdv.design.sources import own_design, own_sources
from convdv.design.vhdl import entities_in, is_vhdl
from convdv.device.base import Device, ports_of
from convdv.simulators.choice import simulator_for

_INTEGER = re.compile(r"-?\d+")
_NUMBER = re.compile(r"[-+]?[\d.]+([eE][-+]?\d+)?|-?\d*'[sS]?[bBoOdDhH]?[\da-fA-FxXzZ?_]+")
_UNSIGNED = re.compile(r"\d*'([bodh])([\da-f][\da-f_]*)", re.IGNORECASE)
_BASES = {"b": 2, "o": 8, "d": 10, "h": 16}
_OF_A_WRAPPER = " (a wrapper has only the parameters that it declares and passes on to the device)"


def check_point(sim_config: SimConfig) -> None:
    kind, flags = sim_config.device_class, " and ".join(map(flag_of, sim_config.point.memory))
    if flags and not ports_of(kind).has_memory:
        raise SetupError(f"{flags}: {kind.top} is a streaming device, which has no memory to time")
    if flags and sim_config.memory != "hdl":
        raise SetupError(f"{flags}: the {sim_config.memory} memory has its own timing; use the hdl memory")
    if cause := sim_config.parameter_refusal():
        raise SetupError(cause)
    if sim_config.point.parameters:
        point = Point(sim_config.point.parameters)
        for fault in _faults(SimConfig(sim_config.config, sim_config.rtl, device=sim_config.device, point=point)):
            raise SetupError(fault)
    sim_config.load_device()


def _faults(sim_config: SimConfig) -> Iterator[str]:
    plain = replace(sim_config, point=Point())
    device, given = plain.load_device(), dict(sim_config.point.parameters)
    if getattr(device.parameter_refusal, "__func__", None) is not vars(Device)["parameter_refusal"].__func__:
        given = {name: it for name, it in given.items() if name not in device.configs[plain.config]}  # it has judged
    if not given:
        return
    sources, defaults = own_sources(device), _elaborated(plain)
    entities = entities_in(list(filter(is_vhdl, sources)))
    generics = {key: it.name for own in entities.values() for key, it in own.items()}
    for name, value in given.items():
        if name in defaults:
            if need := _need(value, defaults[name], name, device):
                yield f"the parameter {name} of {device.top} must be {need}, not {value!r}"
        elif name.lower() in generics:  # GHDL judges its value
            if spelt := [it for it in device.configs[plain.config] if it.lower() == name.lower() and it != name]:
                yield f"the parameter {name} is spelt {spelt[0]} in the adapter's configs; use that"
        else:
            known = [*defaults, *generics.values()]
            hint = _OF_A_WRAPPER if ports_of(device).has_own_wrapper else ""
            yield f"{device.top} has no parameter '{name}'{suggest(name, known) if known else ', nor any other'}{hint}"
    # Verilog would cut a value to the parameter's type in silence, and the adapter would see another than the design.
    for name, taken in _elaborated(sim_config).items():
        if name in given and _INTEGER.fullmatch(taken) and _is_cut(given[name], int(taken)):
            yield f"the parameter {name} of {device.top} cannot hold {given[name]}, which would become {taken}"


def _is_cut(value: Value, taken: int) -> bool:
    if isinstance(value, str) and (sized := _UNSIGNED.fullmatch(value)):
        bits = int(sized[2].replace("_", ""), _BASES[sized[1].lower()])
        return bits != taken and (taken >= 0 or bits - taken != 1 << bits.bit_length())  # 8'hff may mean -1
    return isinstance(value, int) and value != taken


def _need(value: Value, default: str, name: str, device: Device) -> str | None:
    if isinstance(value, float) and _INTEGER.fullmatch(default):
        return "a whole number"
    if not isinstance(value, str) or _NUMBER.fullmatch(value) or not _NUMBER.fullmatch(default):
        return None
    # Verilog keeps a short string as a number, so only its declaration tells.
    declared = re.compile(rf'\b{re.escape(name)}\s*=\s*"'.encode())
    is_text = any(declared.search(without_comments(read_source(path))) for path in own_sources(device))
    return None if is_text else "a number"


@cache
def _elaborated(sim_config: SimConfig) -> dict[str, str]:
    simulator, design = simulator_for(sim_config), own_design(sim_config)
    flags = simulator.build_spec(design, waves=False, coverage=False).flags
    return simulator.read_module(design._replace(flags=flags)).parameters
