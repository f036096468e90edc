"""Elaborates a design with slang, to read its ports, parameters and instances.

Only what is asked for is elaborated, so an error anywhere else is left for the simulator to judge.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar, TypeVarTuple

from convdv.core.errors import SetupError, suggest
from convdv.core.modules import Module, ModulePort
from convdv.tools.runner import excerpt

from .description import Design, Instance
from .file_kinds import is_verilog
from .flags import parameter_flags
from .parameters import expression
from .port_members import CompoundPort, module_port, read_compound_ports, unpacked
from .slang import VERILATOR_MACROS, Parsed, SlangInput, cached, parsed
from .snapshot import Snapshot, take_snapshot

if TYPE_CHECKING:
    from pyslang import ConstantValue
    from pyslang.ast import InstanceSymbol, ParameterSymbol, Type

_BENCH_PREFIX = "convdv_"

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")


class Parameter(NamedTuple):
    """Describes a parameter that can be set from outside its module."""

    kind: Literal["integer", "real", "text", "other"]
    value: str  # for people to read


class TopModule(NamedTuple):
    """Describes a design's top module."""

    name: str
    ports: list[ModulePort]
    parameters: dict[str, Parameter]  # without those that are types
    non_vectors: list[str]  # the ports whose elements are reals, strings or unpacked structs
    module_names: frozenset[str]  # the names of all the design's modules

    @property
    def module(self) -> Module:
        """The module as the bench's ports see it."""
        return Module(self.name, self.ports, {name: parameter.value for name, parameter in self.parameters.items()})


class _Request(NamedTuple):
    design: SlangInput
    top: str
    parameters: Mapping[str, str]  # as Verilog


def read_top(design: Design) -> TopModule:
    """Return the top module, with its ports as wide as the design's parameters make them."""
    return _elaborated(design, _read_top)


def read_ports(design: Design) -> list[CompoundPort]:
    """Return what the top module's ports are made of, or nothing if slang cannot tell."""
    return cached(read_compound_ports, *_request(design, verilog_of(design)))


def verilog_parameters(design: Design) -> dict[str, str]:
    """Return the values that the configuration and the flags give the top module's parameters, as Verilog."""
    values = {**parameter_flags(design.flags).values, **design.parameters}
    return {name: expression(name, value) for name, value in values.items()}


def read_parameters(design: Design) -> dict[str, Parameter]:
    """Return the top module's parameters, with the values that they take in the design."""
    return _elaborated(design, _read_parameters)


def read_instance(design: Design) -> Instance:
    """Return the device without any wrapper, and the values that its parameters have where it is instantiated."""
    return _elaborated(design, _read_instance, design.instance, design.has_harness)


def verilog_of(design: Design) -> Snapshot:
    """Return a snapshot of the design's Verilog, or raise SetupError if it has none."""
    snapshot = take_snapshot([file for file in design.sources if is_verilog(file.name)], design.flags)
    if not any(word in snapshot.contents for word in snapshot.arguments):
        raise SetupError(f"the sources have no module '{design.top}', since none of them is Verilog")
    return snapshot


def parsed_design(design: Design, snapshot: Snapshot) -> AbstractContextManager[Parsed]:
    """Parse a snapshot of the design, with its top module and its parameters, as Verilator reads it."""
    request = _request(design, snapshot)
    return parsed(request.design, *_options(request))


def _elaborated(design: Design, read: Callable[[_Request, *Arguments], Result], *arguments: *Arguments) -> Result:
    snapshot = verilog_of(design)
    try:
        return cached(read, _request(design, snapshot), *arguments)
    except SetupError as error:
        raise SetupError(snapshot.with_original_names(str(error))) from None


def _request(design: Design, snapshot: Snapshot) -> _Request:
    macros = (*VERILATOR_MACROS, f"CONVDV_TOP={design.top}")
    return _Request(snapshot.for_slang(macros), design.top, verilog_parameters(design))


def _options(request: _Request) -> list[str]:
    return [
        "--top",
        request.top,
        *(f"-G{name}={value}" for name, value in request.parameters.items() if "." not in name),
    ]


def _read_top(request: _Request) -> TopModule:
    with parsed(request.design, *_options(request)) as source:
        design = _Elaboration(source, request.top)
        design.check_header()
        ports = design.ports(design.top)
        non_vectors = [port.name for port in design.top.body.portList if not unpacked(port.type)[0].isIntegral]
        return TopModule(request.top, ports, _parameters(design.top), non_vectors, design.module_names)


def _read_parameters(request: _Request) -> dict[str, Parameter]:
    with parsed(request.design, *_options(request)) as source:
        design = _Elaboration(source, request.top)
        return _parameters(design.top)


def _read_instance(request: _Request, wanted_path: str | None, has_harness: bool) -> Instance:
    """Elaborate the design, and describe the instance that is the device."""
    with parsed(request.design, *_options(request)) as source:
        design = _Elaboration(source, request.top)
        instances = design.instances()
        path = _device_path(request.top, list(instances), wanted_path, has_harness)
        device = instances[path] if path else design.top
        module = device.definition.name
        values = _verilog_values(device, path)
        for other_path, other in instances.items():
            if path and other.definition.name == module and _verilog_values(other, other_path) != values:
                raise SetupError(
                    f"{path} and {other_path} are both a {module}, with different parameters; wrap them in a module"
                )
        if interface := _interface_port(device):
            raise SetupError(
                f"{module} has the interface port {interface}, which a netlist cannot have."
                " Wrap it in a module with plain ports, and name that instance in `rtl_instance`"
            )
        ports = design.ports(device)
        signed = frozenset(port.name for port in device.body.portList if port.type.isSigned)
        return Instance(path, module, ports, signed, values)


class _Elaboration:
    """Holds slang's compilation of a design, which its symbols need for as long as they are used."""

    def __init__(self, source: Parsed, top: str) -> None:
        self._source = source
        self._compilation = source.driver.createCompilation()
        self.module_names = frozenset(definition.name for definition in self._compilation.getDefinitions())
        found = [instance for instance in self._compilation.getRoot().topInstances if instance.name == top]
        if found:
            self.top = found[0]
        elif top in self.module_names:
            raise self._error(f"{top} cannot be a top module as it is")
        else:
            own = sorted(name for name in self.module_names if not name.startswith(_BENCH_PREFIX))
            raise self._error(f"the sources have no module '{top}'{suggest(top, own) if own else ''}", only_syntax=True)

    def check_header(self) -> None:
        """Raise SetupError for a syntax error among the top module's ports or parameters."""
        from pyslang.syntax import ModuleDeclarationSyntax

        declaration = self.top.definition.syntax
        assert isinstance(declaration, ModuleDeclarationSyntax)
        for diagnostic in self._compilation.getParseDiagnostics():
            if diagnostic.isError() and self._source.is_within(diagnostic.location, declaration.header.sourceRange):
                raise self._error(f"the ports of {self.top.name} cannot be read", only_syntax=True)

    def ports(self, instance: "InstanceSymbol") -> list[ModulePort]:
        """Return an instance's ports, or raise SetupError for an interface or an unknown type."""
        module = instance.definition.name
        if interface := _interface_port(instance):
            raise SetupError(f"{module} has the interface port {interface}; put it into a module with plain ports")
        ports = []
        for port in instance.body.portList:
            if unpacked(port.type)[0].isError:
                raise self._error(f"the type of the port {port.name} of {module} is not known")
            ports.append(module_port(port.name, port.direction.name, port.type))
        return ports

    def instances(self) -> dict[str, "InstanceSymbol"]:
        """Return each instance of a module below the top by its path, but for the bench's own."""
        from pyslang.ast import SymbolKind, VisitAction

        instances = {}

        def add(instance: "InstanceSymbol") -> VisitAction:
            path = instance.hierarchicalPath.partition(".")[2]
            if not path:
                return VisitAction.Advance
            if not instance.isModule or instance.definition.name.startswith(_BENCH_PREFIX):
                return VisitAction.Skip
            instances[path] = instance
            return VisitAction.Advance

        self.top.visit(lookup_table={SymbolKind.Instance: add})
        return instances

    def _error(self, summary: str, only_syntax: bool = False) -> SetupError:
        """Return an error that lists slang's own after its summary."""
        compilation = self._compilation
        diagnostics = compilation.getParseDiagnostics() if only_syntax else compilation.getAllDiagnostics()
        messages = [self._source.message(diagnostic) for diagnostic in diagnostics if diagnostic.isError()]
        return SetupError(f"{summary}\n{excerpt(messages)}" if messages else summary)


def _interface_port(instance: "InstanceSymbol") -> str | None:
    from pyslang.ast import InterfacePortSymbol

    return next((port.name for port in instance.body.portList if isinstance(port, InterfacePortSymbol)), None)


def _device_path(top: str, paths: Sequence[str], wanted: str | None, has_harness: bool) -> str:
    """Return the adapter's `rtl_instance`, or else the only instance beside a harness, or else "" for the top."""
    if wanted:
        if wanted not in paths:
            raise SetupError(f"rtl_instance: {top} has no instance '{wanted}'{suggest(wanted, paths) if paths else ''}")
        return wanted
    if not has_harness:
        return ""
    outermost = [path for path in paths if not any(path.startswith(f"{parent}.") for parent in paths)]
    if len(outermost) != 1:
        found = f"the instances {', '.join(outermost)}" if outermost else "no instance"
        raise SetupError(
            f"{top} has {found} beside the harness."
            " Put the device in one instance, and name that in the adapter's `rtl_instance`"
        )
    return outermost[0]


def _parameters(instance: "InstanceSymbol") -> dict[str, Parameter]:
    from pyslang.ast import ParameterSymbol

    symbols = [symbol for symbol in instance.body.parameters if isinstance(symbol, ParameterSymbol)]
    return {symbol.name: _described(symbol) for symbol in symbols if not symbol.isLocalParam}


def _described(parameter: "ParameterSymbol") -> Parameter:
    from pyslang import SVInt

    value = parameter.value.value
    # Verilog keeps a string as a number, so only the expression that it came from tells.
    came_from_a_string = parameter.initializer is not None and parameter.initializer.isImplicitString
    if isinstance(value, str) or (isinstance(value, SVInt) and came_from_a_string):
        return Parameter("text", f'"{parameter.value.convertToStr().value}"')
    if isinstance(value, SVInt):
        return Parameter("integer", str(value if value.hasUnknown else int(value)))
    if isinstance(value, float):
        return Parameter("real", repr(value))
    return Parameter("other", "...")


def _verilog_values(instance: "InstanceSymbol", path: str) -> dict[str, str | None]:
    """Return the parameters as `Instance` has them, or raise SetupError for one that a netlist cannot be given."""
    from pyslang.ast import ParameterSymbol

    values: dict[str, str | None] = {}
    for parameter in instance.body.parameters:
        if parameter.isLocalParam:
            continue
        if isinstance(parameter, ParameterSymbol):
            values[parameter.name] = _as_verilog(parameter.value, parameter.type, f"{parameter.name} of the device")
        elif parameter.isOverridden:
            raise SetupError(
                f"{path} is given the type {parameter.name}, which a netlist cannot take."
                " Wrap it in a module that sets the type, and name that instance in `rtl_instance`"
            )
        else:
            values[parameter.name] = None
    return values


def _as_verilog(constant: "ConstantValue", value_type: "Type", name: str) -> str:
    """Return a parameter's value as a Verilog literal."""
    from pyslang import SVInt

    value = constant.value
    value_type = value_type.canonicalType
    if value_type.isUnpackedArray and isinstance(value, list):
        elements = (_as_verilog(element, value_type.arrayElementType, name) for element in value)
        return "'{" + ", ".join(elements) + "}"
    if isinstance(value, str):
        return f'"{value}"'
    if isinstance(value, float):
        return repr(value)
    if not isinstance(value, SVInt):
        cause = "is an unpacked struct" if value_type.isUnpackedStruct else "has no value that slang can compute"
        raise SetupError(f"the parameter {name} {cause}, which a netlist cannot take")
    if value.hasUnknown:
        return str(value)
    sign = "s" if value.isSigned else ""
    return f"{value.bitWidth}'{sign}h{int(value) % 2**value.bitWidth:x}"
