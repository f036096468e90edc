"""Finds the ports that an adapter declares."""

from typing import Any, NamedTuple

from cocotb.handle import ArrayObject, HierarchyArrayObject, HierarchyObject

from convdv.core.errors import SetupError
from convdv_golden import did_you_mean

from . import AXI_STREAM_ROLES, OutputStream, Stream, spellings

_AXI_SIDES = AXI_STREAM_ROLES[3:]


class StreamPorts(NamedTuple):
    """The simulator's handles of one stream's signals."""

    valid: Any  # or None
    ready: Any  # or None
    signals: dict[str, Any]  # `data` comes first


def find_port(dut: Any, port: str, owner: str, is_bit: bool = False) -> Any:
    """Return a port's handle, or raise SetupError in the name of the declaration `owner`."""
    if (pin := dut._get(port)) is None:
        raise SetupError(f"{owner}: {dut._name} has no port '{port}'{did_you_mean(port, list(dut._keys()))}")
    if isinstance(pin, ArrayObject | HierarchyObject | HierarchyArrayObject):
        raise SetupError(f"{owner}: '{port}' is no plain vector; give the design a top module that packs it into one")
    if is_bit and len(pin) != 1:
        raise SetupError(f"{owner}: '{port}' must have one bit, and has {len(pin)}")
    return pin


def stream_ports(dut: Any, stream: Stream, owner: str) -> StreamPorts:
    """Return the signals that a stream names, and those that its prefix finds."""
    named = {"data": stream.data, "valid": stream.valid, "ready": stream.ready, **stream.sides}
    names = {role: port for role, port in named.items() if port}
    prefix = stream.prefix
    roles: tuple[str, ...] = AXI_STREAM_ROLES if prefix else ()
    if not prefix and isinstance(stream, OutputStream) and (prefix := stream.axi_prefix):
        roles = _AXI_SIDES  # or an output that is declared port by port could leave its TLAST out
    for role in roles:
        candidates = spellings(str(prefix), role)
        found = next((port for port in candidates if dut._get(port) is not None), None)
        if found not in names.values() and (found or role in ("data", "valid")):
            names.setdefault(role, found or candidates[0])
    pins = {role: find_port(dut, port, owner, role in ("valid", "ready")) for role, port in names.items()}
    return StreamPorts(pins.pop("valid", None), pins.pop("ready", None), {"data": pins.pop("data"), **pins})
