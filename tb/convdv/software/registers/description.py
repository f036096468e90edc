"""Reads registers and their fields from SystemRDL."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from systemrdl.compiler import RDLCompiler
from systemrdl.messages import MessagePrinter, RDLCompileError, Severity
from systemrdl.node import FieldNode, Node, RegNode

from convdv.core.errors import SetupError

# With these, a write does something besides storing the value.
_WRITE_EFFECTS = ("singlepulse", "swmod", "swacc", "onwrite", "swwe", "swwel")
_ACT_ON_ZERO = ("wzs", "wzc", "wzt")


class Field(NamedTuple):
    """Holds one field. Its masks and values lie at its place in the register."""

    name: str
    shift: int
    mask: int
    reset: int | None
    inert: int  # what a write gives it that is meant for other fields
    is_compared: bool  # a read gives its value, and has no effect
    is_steady: bool  # only software changes it
    is_storage: bool  # a write sets it, and does nothing else
    is_writable: bool
    place: str  # the file and the line


class Register(NamedTuple):
    """Holds one register."""

    path: str  # below the map, as in `queue[1].head`
    address: int
    size: int  # in bytes
    fields: Sequence[Field]
    is_tested: bool


class Description(NamedTuple):
    """Holds a map's registers by path, and the files that describe them."""

    name: str
    registers: Mapping[str, Register]
    files: Sequence[Path]


class _Errors(MessagePrinter):
    """Keeps the compiler's errors, each in one line."""

    def __init__(self) -> None:
        self.lines: list[str] = []

    def print_message(self, severity: Severity, text: str, src_ref: Any) -> None:
        if severity >= Severity.ERROR:
            self.lines.append(f"{_place(src_ref)}: {text}" if src_ref else text)


def read_description(files: Sequence[Path], top: str | None, base: int) -> Description:
    """Return the map that the files describe, at the address `base`, or raise SetupError."""
    errors = _Errors()
    compiler = RDLCompiler(message_printer=errors)
    included: list[Path] = []
    try:
        for file in files:
            included += map(Path, compiler.compile_file(str(file), [str(file.parent)]).included_files)
        root = compiler.elaborate(top).top
    except RDLCompileError as error:
        raise SetupError(errors.lines[0] if errors.lines else f"{files[-1]}: {error}") from None
    except (OSError, UnicodeError) as error:
        raise SetupError(f"{file}: cannot be read: {error}") from None
    nodes = [node for node in root.descendants(unroll=True) if isinstance(node, RegNode) and not node.is_virtual]
    registers = [_register(node, root, base) for node in nodes]
    return Description(root.inst_name, {register.path: register for register in registers}, [*files, *included])


def _register(node: RegNode, root: Node, base: int) -> Register:
    # A write to an alias shows in another register, whose own turn tests those bits.
    is_tested = not (node.is_alias or _inherited(node, "donttest"))
    fields = [_field(field) for field in node.fields()]
    return Register(node.get_rel_path(root), base + node.absolute_address, node.size, fields, is_tested)


def _field(node: FieldNode) -> Field:
    mask = ((1 << node.width) - 1) << node.low
    given = node.get_property("reset")
    reset = given << node.low if isinstance(given, int) else None
    on_write = node.get_property("onwrite")
    has_effect = any(node.get_property(name) for name in _WRITE_EFFECTS) or node.get_property("sw").name in (
        "rw1",
        "w1",
    )
    if on_write:
        inert = mask if on_write.name in _ACT_ON_ZERO else 0
    else:
        inert = 0 if node.get_property("singlepulse") else reset or 0
    is_exempt = _inherited(node, "donttest")
    is_readable = node.is_sw_readable and not node.get_property("onread")
    return Field(
        name=node.inst_name,
        shift=node.low,
        mask=mask,
        reset=reset,
        inert=inert,
        is_compared=is_readable and not (is_exempt or _inherited(node, "dontcompare")),
        is_steady=not node.is_volatile,
        is_storage=node.is_sw_writable and is_readable and not (has_effect or is_exempt),
        is_writable=node.is_sw_writable,
        place=_place(node.inst.inst_src_ref),
    )


def _inherited(node: Node | None, name: str) -> bool:
    """Return whether a component, or any that holds it, has a property."""
    return node is not None and (bool(node.inst.properties.get(name)) or _inherited(node.parent, name))


def _place(reference: Any) -> str:
    return ":".join(str(getattr(reference, part)) for part in ("path", "line") if hasattr(reference, part))
