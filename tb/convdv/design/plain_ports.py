"""Puts a module with plain ports around a top module whose ports are interfaces, structs or unpacked arrays."""

import re
import textwrap
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from convdv.core.modules import ModulePort
from convdv.device.base import Device
from convdv.harness.wrapper import DEVICE_INSTANCE
from convdv.ports.naming import prefix_words, words
from convdv.ports.wiring import escaped, instance_lines
from convdv.tools.cache import generated_file

from .adapter_names import declared_names, names_after_dut
from .description import Design, below_device
from .elaboration import read_ports, verilog_parameters
from .flags import parameter_flags
from .port_members import CompoundPort, Member, inner_name

# The two structs of one bus, such as `axi_req_o` and `axi_resp_i`, must give their members one prefix.
_DIRECTION_MARKS = re.compile(r"^[io]_|(_(req|rsp|resp|request|response))?(_[io])?$", re.IGNORECASE)


def stem_of(port: CompoundPort) -> str:
    """Return what the names of a port's members start with."""
    return _DIRECTION_MARKS.sub("", port.name) or port.name


def is_taken_apart(device: Device, port: CompoundPort, ports: Sequence[CompoundPort]) -> bool:
    """Return whether an adapter needs the members of a struct, or an array as one vector, and not the port as it is."""
    declared = declared_names(device)
    if not port.members[0].path:
        prefixes = [prefix_words(name) for name in declared - {other.name for other in ports}]
        has_a_prefix = any(prefix and words(port.name)[: len(prefix)] == prefix for prefix in prefixes)
        return port.name in declared or (has_a_prefix and port.name not in names_after_dut(device))
    given = declared | names_after_dut(device)
    stem = prefix_words(stem_of(port))
    of_no_port = given - {other.name for other in ports}
    return port.name not in given and any(prefix_words(name)[: len(stem)] == stem for name in of_no_port)


def with_plain_ports(design: Design, is_wanted: Callable[[CompoundPort, Sequence[CompoundPort]], bool]) -> Design:
    """Return the design with a top module that has plain ports, if it needs one.

    An interface or an unpacked struct is always taken apart. Of a packed struct or an unpacked array, which can also
    be a pin as it is, `is_wanted` is asked, with all the ports.
    """
    ports = read_ports(design)
    apart = [port for port in ports if not port.whole or (port.members and is_wanted(port, ports))]
    if not apart:
        return design
    name = f"{design.top}_plain"
    text = _Shell(ports, apart).text(name, design.top, verilog_parameters(design))
    return design._replace(
        top=name,
        sources=(*design.sources, generated_file(f"{name}.sv", text.encode())),
        parameters={},
        flags=tuple(parameter_flags(design.flags).other_flags),
        own_top_path=DEVICE_INSTANCE,
        instance=design.instance and below_device(design.instance),
    )


class _Shell:
    """Collects the ports and the body of the module around the top."""

    def __init__(self, ports: Sequence[CompoundPort], apart: Sequence[CompoundPort]) -> None:
        self._ports = [port.whole for port in ports if port.whole and port not in apart]
        self._pins = {
            escaped(port.name): inner_name(port.name) if port in apart else escaped(port.name) for port in ports
        }
        self._lines: list[str] = []
        names = Counter(port.name for port in self._ports)
        names.update(_name_of(stem_of(port), port, member) for port in apart for member in port.members)
        for port in apart:
            pins = ", ".join(f".{own.name}({escaped(self._shared_input(own))})" for own in port.own_inputs)
            self._lines.append(port.holder.replace("{pins}", pins))
            for member in port.members:
                name = _name_of(stem_of(port), port, member)
                self._add(name if names[name] == 1 else _name_of(port.name, port, member), member)

    def text(self, name: str, top: str, parameters: Mapping[str, str]) -> str:
        """Return the module."""
        own = {key: value for key, value in parameters.items() if "." not in key}
        body = [*self._lines, "", *instance_lines(top, own, DEVICE_INSTANCE, self._pins)]
        return "\n".join(
            [
                f"// convdv writes this for each build, to give {top} plain ports.",
                "// verilator coverage_off",
                "// verilator lint_off ENUMVALUE",
                f"module {name} (",
                ",\n".join(map(_declaration, self._ports)),
                ");",
                textwrap.indent("\n".join(body), "  "),
                "endmodule\n",
            ]
        )

    def _shared_input(self, wanted: ModulePort) -> str:
        """Return the port that drives an interface's own input, such as its clock. One of that name is shared."""
        for port in self._ports:
            if port.direction == "input" and words(port.name) == words(wanted.name):
                return port.name
        self._ports.append(wanted)
        return wanted.name

    def _add(self, name: str, member: Member) -> None:
        self._ports.append(ModulePort(name, member.direction, member.piece_bits * len(member.pieces)))
        for number, piece in enumerate(member.pieces):
            part = f"{escaped(name)}[{number * member.piece_bits} +: {member.piece_bits}]"
            if len(member.pieces) == 1:
                part = escaped(name)
            self._lines.append(
                f"assign {piece} = {part};" if member.direction == "input" else f"assign {part} = {piece};"
            )


def _name_of(stem: str, port: CompoundPort, member: Member) -> str:
    return "_".join([stem, *member.path]) if member.path else port.name


def _declaration(port: ModulePort) -> str:
    vector = f"[{port.low_index + port.width - 1}:{port.low_index}] " if port.width > 1 else ""
    return f"    {port.direction} wire {vector}{escaped(port.name)}{port.unpacked}"
