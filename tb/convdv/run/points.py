"""Refuses a point of the design space that the design cannot take, before anything is built."""

from dataclasses import replace

from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError, suggest
from convdv.core.point import Point, Value, flag_of
from convdv.design.elaboration import Parameter, read_parameters
from convdv.design.parameters import is_number, whole_number
from convdv.design.sources import own_design, own_sources
from convdv.design.vhdl_syntax import entities_in
from convdv.device.base import Device, ports_of

_OF_A_WRAPPER = " (a wrapper has only the parameters that it declares and passes on to the device)"


def check_point(sim_config: SimConfig) -> None:
    """Raise SetupError for a timing of the memory, or a parameter, that does not suit the device."""
    adapter = sim_config.device_class
    flags = " and ".join(map(flag_of, sim_config.point.memory))
    if flags and not ports_of(adapter).has_memory:
        raise SetupError(f"{flags}: {adapter.top} is a streaming device, which has no memory to time")
    if flags and sim_config.memory != "hdl":
        raise SetupError(f"{flags}: the {sim_config.memory} memory has its own timing; use the hdl memory")
    if cause := sim_config.parameter_refusal():
        raise SetupError(cause)
    if sim_config.point.parameters:
        point = Point(sim_config.point.parameters)
        _check_parameters(SimConfig(sim_config.config, sim_config.rtl, device=sim_config.device, point=point))
    sim_config.load_device()


def _check_parameters(sim_config: SimConfig) -> None:
    """Raise SetupError for a parameter that the top module lacks, or cannot hold."""
    without_point = replace(sim_config, point=Point())
    device = without_point.load_device()
    given = dict(sim_config.point.parameters)
    if _judges_parameters(device):
        given = {name: value for name, value in given.items() if name not in device.configs[device.config]}
    given = {name: value for name, value in given.items() if "." not in name}  # those are judged with the interfaces
    if not given:
        return

    declared = read_parameters(own_design(without_point))
    for name, value in given.items():
        if name not in declared:
            _check_generic(name, device, list(declared))
        elif need := _unmet_need(value, declared[name]):
            raise SetupError(f"the parameter {name} of {device.top} must be {need}, not {value!r}")
    # Verilog would cut a value to the parameter's type in silence, and the adapter would see another than the design.
    for name, parameter in read_parameters(own_design(sim_config)).items():
        taken = whole_number(parameter.value) if parameter.kind == "integer" else None
        if name in given and taken is not None and _is_cut(given[name], taken):
            raise SetupError(
                f"the parameter {name} of {device.top} cannot hold {given[name]}, which would become {taken}"
            )


def _judges_parameters(device: Device) -> bool:
    """Return whether the adapter has a `parameter_refusal` of its own, for the parameters in its configurations."""
    return getattr(device.parameter_refusal, "__func__", None) is not vars(Device)["parameter_refusal"].__func__


def _check_generic(name: str, device: Device, parameters: list[str]) -> None:
    """Raise SetupError unless a name that is none of the top module's `parameters` is a generic, which GHDL judges."""
    entities = entities_in(own_sources(device))
    generics = {key: generic.name for entity in entities.values() for key, generic in entity.generics.items()}
    if name.lower() not in generics:
        known = [*parameters, *generics.values()]
        hint = suggest(name, known) if known else ", nor any other"
        if ports_of(device).has_own_wrapper:
            hint += _OF_A_WRAPPER
        raise SetupError(f"{device.top} has no parameter '{name}'{hint}")
    for key in device.configs[device.config]:
        if key.lower() == name.lower() and key != name:
            raise SetupError(f"the parameter {name} is spelt {key} in the adapter's configs; use that")


def _unmet_need(value: Value, parameter: Parameter) -> str | None:
    """Return what kind of value a parameter needs, if this is of another."""
    if parameter.kind == "integer" and isinstance(value, float):
        return "a whole number"
    if parameter.kind in ("integer", "real") and isinstance(value, str) and not is_number(value):
        return "a number"
    return None


def _is_cut(value: Value, taken: int) -> bool:
    """Return whether a parameter that was given `value` has become another number."""
    if isinstance(value, int):
        return value != taken
    is_unsigned = isinstance(value, str) and "'" in value and "'s" not in value.lower() and not value.startswith("-")
    bits = whole_number(str(value)) if is_unsigned else None
    if bits is None:
        return False
    as_signed = bits - (1 << bits.bit_length())  # 8'hff may mean -1
    return taken not in (bits, as_signed)
