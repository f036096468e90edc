"""Reads what the ports of a top module are made of, if they are interfaces, structs or unpacked arrays."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from convdv.core.errors import SetupError, suggest
from convdv.core.modules import ModulePort
from convdv.ports.wiring import escaped

from .slang import SlangInput, parsed

if TYPE_CHECKING:
    from pyslang.ast import InstanceSymbol, Type

_PROBE = "convdv_probe"
_DIRECTIONS = {"In": "input", "Out": "output"}


class Member(NamedTuple):
    """Describes the bits of a port that make one vector: a field or a signal, of all elements of any array."""

    path: tuple[str, ...]  # the names of the fields; it is empty for an array of vectors
    direction: str
    pieces: list[str]  # an expression for each element, the lowest index first
    piece_bits: int


class CompoundPort(NamedTuple):
    """Describes a port of the top module, and how a module around that can hold it."""

    name: str
    whole: ModulePort | None  # the port as one signal; an interface and an unpacked struct cannot be that
    holder: str  # the declaration of a signal or an interface that can be connected to it, with `{pins}` in the latter
    members: list[Member]  # a plain vector has none
    own_inputs: Sequence[ModulePort] = ()  # those of an interface itself, such as its clock


def inner_name(port: str) -> str:
    """Return the name of a port's holder."""
    return "convdv_" + re.sub(r"\W", "_", port)


def read_compound_ports(design: SlangInput, top: str, parameters: Mapping[str, str]) -> list[CompoundPort]:
    """Return all ports of the top module, or none if it cannot be read. A key `port.NAME` is an interface's."""
    own = {name: value for name, value in parameters.items() if "." not in name}
    with parsed(design, "--top", top, *(f"-G{name}={value}" for name, value in own.items())) as source:
        compilation = source.driver.createCompilation()
        tops = compilation.getRoot().topInstances
        if not tops:
            return []
        interfaces = {port.name: _interface_holder(port, parameters) for port in _interface_ports(tops[0])}
        for key in parameters.keys() - own.keys():
            if key.partition(".")[0] not in interfaces:
                raise SetupError(f"the parameter {key}: {top} has no interface port '{key.partition('.')[0]}'")
        if not interfaces:
            return [_signal_port(port) for port in tops[0].body.portList]

    # An interface takes its parameters where it is instantiated, so that is done in a module made for the purpose.
    values = ", ".join(f".{name}({value})" for name, value in own.items())
    pins = ", ".join(f".{escaped(name)}({inner_name(name)})" for name in interfaces)
    holders = " ".join(holder.replace("{pins}", "") for holder in interfaces.values())
    probe = f"module {_PROBE}; {holders} {top} #({values}) u_top ({pins}); endmodule"
    file = f"src/{_PROBE}.sv"
    design = design._replace(contents={**design.contents, file: probe.encode()}, arguments=(*design.arguments, file))
    with parsed(design, "--top", _PROBE) as source:
        compilation = source.driver.createCompilation()
        instance = compilation.getRoot().topInstances[0].body.find("u_top")
        return [
            _interface_port(port, parameters, compilation) if port.name in interfaces else _signal_port(port)
            for port in instance.body.portList
        ]


def _interface_ports(instance: "InstanceSymbol") -> list[Any]:
    from pyslang.ast import InterfacePortSymbol

    return [port for port in instance.body.portList if isinstance(port, InterfacePortSymbol)]


def _given_to(port: Any, parameters: Mapping[str, str]) -> dict[str, str]:
    return {key.partition(".")[2]: value for key, value in parameters.items() if key.startswith(f"{port.name}.")}


def _interface_holder(port: Any, parameters: Mapping[str, str]) -> str:
    if not port.interfaceDef:
        raise SetupError(f"the interface of the port {port.name} is not named, or is not among the sources")
    values = ", ".join(f".{name}({value})" for name, value in _given_to(port, parameters).items())
    header = f"{port.interfaceDef.name} #({values})" if values else port.interfaceDef.name
    dimensions = "".join(f"[{axis.left}:{axis.right}]" for axis in port.declaredRange or ())
    return f"{header} {inner_name(port.name)}{dimensions} ({{pins}});"


def _elements(symbol: Any, expression: str) -> Iterator[tuple[str, Any]]:
    """Yield each instance in an array of interfaces, the lowest index first, with its expression."""
    if hasattr(symbol, "elements"):
        for index, element in enumerate(symbol.elements, start=symbol.range.lower):
            yield from _elements(element, f"{expression}[{index}]")
    elif symbol:
        yield expression, symbol


def _interface_port(port: Any, parameters: Mapping[str, str], compilation: Any) -> CompoundPort:
    elements = list(_elements(port.connection[0], inner_name(port.name)))
    body = elements[0][1].body
    known = [parameter.name for parameter in body.parameters]
    for name in _given_to(port, parameters).keys() - set(known):
        raise SetupError(f"the interface of the port {port.name} has no parameter '{name}'{suggest(name, known)}")
    own_inputs = [_whole(own) for own in body.portList if own.direction.name == "In"]
    own_names = {own.name for own in body.portList}
    members = []
    for signal, direction in _signals_of(body, port.modport, compilation):
        if signal.name not in own_names:
            pieces = (_pieces(signal.type, f"{path}.{signal.name}", (signal.name,)) for path, _ in elements)
            members += _members(itertools.chain(*pieces), direction)
    return CompoundPort(port.name, None, _interface_holder(port, parameters), members, own_inputs)


def _signals_of(body: Any, modport: str, compilation: Any) -> Iterator[tuple[Any, str]]:
    """Yield an interface's signals with their directions. Without a modport, those that are driven are outputs."""
    from pyslang.analysis import AnalysisManager
    from pyslang.ast import SymbolKind

    if modport:
        for port in body.find(modport):
            if port.kind == SymbolKind.ModportPort and port.internalSymbol and port.direction.name in _DIRECTIONS:
                yield port.internalSymbol, _DIRECTIONS[port.direction.name]
        return
    compilation.getAllDiagnostics()  # the analysis needs all of the design elaborated
    compilation.freeze()
    analysis = AnalysisManager()
    analysis.analyze(compilation)
    compilation.unfreeze()
    for signal in body:
        if signal.kind in (SymbolKind.Variable, SymbolKind.Net):
            yield signal, "output" if analysis.getDrivers(signal) else "input"


def _signal_port(port: Any) -> CompoundPort:
    element, dimensions = unpacked(port.type)
    name = inner_name(port.name)
    direction = _DIRECTIONS.get(port.direction.name, "inout")
    if element.isUnpackedStruct:
        declared_type = port.type
        while declared_type.isUnpackedArray:
            declared_type = declared_type.arrayElementType
        holder = f"{declared_type} {name}{dimensions};"
        return CompoundPort(port.name, None, holder, _members(_pieces(port.type, name, ()), direction))
    whole = _whole(port)
    holder = f"logic {'signed ' if element.isSigned else ''}[{whole.width - 1}:0] {name}{dimensions};"
    members = _members(_pieces(port.type, name, ()), direction) if element.isIntegral and direction != "inout" else []
    is_plain = not dimensions and all(not member.path for member in members)
    return CompoundPort(port.name, whole, holder, [] if is_plain else members)


def _whole(port: Any) -> ModulePort:
    return module_port(port.name, port.direction.name, port.type)


def module_port(name: str, direction: str, port_type: "Type") -> ModulePort:
    """Describe a port as one signal. `direction` is slang's name for that."""
    element, dimensions = unpacked(port_type)
    width = element.bitWidth or element.bitstreamWidth
    is_vector = element.isPackedArray and element.fixedRange.width == width
    low_index = element.fixedRange.lower if is_vector else 0
    return ModulePort(name, _DIRECTIONS.get(direction, "inout"), width, dimensions, low_index)


def unpacked(port_type: "Type") -> tuple["Type", str]:
    """Split a type into that of one element, and its unpacked dimensions such as `[0:3]`."""
    element = port_type.canonicalType
    dimensions = ""
    while element.isUnpackedArray:
        dimensions += f"[{element.fixedRange.left}:{element.fixedRange.right}]"
        element = element.arrayElementType.canonicalType
    return element, dimensions


class _Piece(NamedTuple):
    path: tuple[str, ...]
    expression: str
    bits: int


def _pieces(value_type: Any, expression: str, path: tuple[str, ...], offset: int | None = None) -> Iterator[_Piece]:
    """Yield the vectors in a value. Within a packed value, `offset` is the place of this part's lowest bit."""
    value_type = value_type.canonicalType
    if value_type.isUnpackedArray:
        for index in range(value_type.fixedRange.lower, value_type.fixedRange.upper + 1):
            yield from _pieces(value_type.arrayElementType, f"{expression}[{index}]", path)
    elif value_type.isUnpackedStruct:
        for field in value_type:
            yield from _pieces(field.type, f"{expression}.{field.name}", (*path, field.name))
    elif value_type.isStruct:
        for field in value_type:
            yield from _pieces(field.type, expression, (*path, field.name), (offset or 0) + field.bitOffset)
    elif value_type.isPackedArray and value_type.arrayElementType.isStruct:
        element = value_type.arrayElementType
        for low_bit in range(0, value_type.bitWidth, element.bitWidth):
            yield from _pieces(element, expression, path, (offset or 0) + low_bit)
    elif bits := value_type.bitWidth:
        yield _Piece(path, expression if offset is None else f"{expression}[{offset} +: {bits}]", bits)


def _members(pieces: Iterator[_Piece], direction: str) -> list[Member]:
    members: dict[tuple[str, ...], Member] = {}
    for piece in pieces:
        members.setdefault(piece.path, Member(piece.path, direction, [], piece.bits)).pieces.append(piece.expression)
    return list(members.values())
