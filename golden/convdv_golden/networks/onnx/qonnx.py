"""Spells out QONNX's quantisers, as the `qonnx` package defines them, in nodes that operator set 9 has."""

import numpy as np
from onnx import NodeProto

from convdv_golden.errors import JobError
from convdv_golden.numbers.formats import Array

from .nodes import CODE_TYPES, CONTRIB, DEQUANTISE, attributes
from .program import Program
from .rewriting import Range, Rewriter

_DOMAINS = ("qonnx.custom_op.general", "finn.custom_op.general", "onnx.brevitas")
_ALL_WHOLE = 2.0**23  # from here on, a float32 has no fraction
_MOST_BITS = 64


def spelt_out(rewriter: Rewriter, node: NodeProto) -> list[NodeProto] | None:
    """Return the nodes that stand for a quantiser of QONNX. Any other node, or an unusual one, gives None."""
    write = _WRITERS.get((node.op_type, len(node.input)))
    if node.domain not in _DOMAINS or not write or len(node.output) != 1:
        return None
    steps = _Steps(rewriter, node)
    try:
        write(steps)
    except JobError:  # it stays a custom operator
        return None
    return steps.nodes


class _Steps(Program):
    """Collects the nodes that stand for one quantiser."""

    def __init__(self, rewriter: Rewriter, node: NodeProto) -> None:
        super().__init__(rewriter)
        self.rewriter = rewriter
        self.node = node
        self.given = attributes(node)

    def bits(self, name: str) -> int:
        values = self.rewriter.stored(name)
        if values is None or values.size != 1 or values.item() not in range(1, _MOST_BITS + 1):
            raise JobError("its width is not one stored number")
        return int(values.item())

    def ends(self, bits: int, narrow_default: int) -> Range:
        """Return the lowest and the highest code of so many bits."""
        narrow = int(bool(self.given.get("narrow", narrow_default)))
        if self.given.get("signed", 1):
            return -(1 << (bits - 1)) + narrow, (1 << (bits - 1)) - 1
        return 0, (1 << bits) - 1 - narrow

    def unscaled(self) -> str:
        x, scale, zero, *_ = self.node.input
        return self.add("Add", self.add("Div", x, scale), zero)

    def signs(self, name: str) -> str:
        """Add the nodes that give -1 for a negative value, and 1 for any other."""
        return self.add("Where", self.add("Less", name, self.number(0)), self.number(-1), self.number(1))

    def by_mode(self, name: str, default: bytes) -> str:
        return self.rounded(name, self.given.get("rounding_mode", default).upper())

    def rounded(self, name: str, mode: bytes = b"ROUND") -> str:
        if mode in (b"FLOOR", b"CEIL"):
            return self.add(mode.decode().title(), name)
        size = self.add("Abs", name)
        if mode in (b"ROUND", b"HALF_EVEN"):
            large = self.number(_ALL_WHOLE)
            nearest = self.add("Sub", self.add("Add", size, large), large)
            whole = self.add("Where", self.add("Less", size, large), nearest, size)
        elif mode in (b"UP", b"DOWN"):
            whole = self.add("Ceil" if mode == b"UP" else "Floor", size)
        elif mode == b"HALF_UP":
            whole = self.add("Floor", self.add("Add", size, self.number(0.5)))
        elif mode == b"HALF_DOWN":
            whole = self.add("Ceil", self.add("Sub", size, self.number(0.5)))
        else:
            raise JobError("its rounding mode is unknown")
        return self.add("Mul", whole, self.add("Sign", name))

    def finish_as_floats(self, codes: str, scale: str, zero: str) -> None:
        values = self.add("Mul", self.add("Sub", codes, zero), scale)
        self._end_layer(self.add("Identity", values, output=self.node.output[0]))

    def finish(self, codes: str, ends: Range, scale: str, zero: str) -> None:
        """Add the nodes that scale the codes. Where they can, these are a Cast and a DequantizeLinear."""
        scales = self.rewriter.stored(scale)
        zeros = self.rewriter.stored(zero) if zero else np.zeros((), np.float32)
        holder = _holder(ends, zeros) if zeros is not None else None
        if scales is not None and zeros is not None and holder:
            scales, zeros = np.broadcast_arrays(scales, zeros)
            axes = [axis - scales.ndim for axis, length in enumerate(scales.shape) if length > 1]
            if len(axes) <= 1:
                self._dequantise(codes, ends, scales, zeros.astype(holder), axes)
                return
        self.finish_as_floats(codes, scale, zero or self.number(0))

    def _dequantise(self, codes: str, ends: Range, scales: Array, zeros: Array, axes: list[int]) -> None:
        result = self.node.output[0]
        integers = self.cast(codes, zeros.dtype, self.rewriter.fresh_name(f"{result}_quantised"))
        self._end_layer(integers)
        self.rewriter.ranges[integers] = ends
        parameters = [self.rewriter.constant(values.reshape(-1 if axes else ())) for values in (scales, zeros)]
        axis = axes[0] if axes else None
        self.add(DEQUANTISE, integers, *parameters, output=result, domain=CONTRIB, axis=axis)

    def _end_layer(self, result: str) -> None:
        self.nodes[-1].name = self.node.name
        self.rewriter.operators[result] = self.node.op_type


def _holder(ends: Range, zeros: Array) -> type | None:
    """Return the narrowest type of the codes' signedness that holds them and the zero points, if any does."""
    if (zeros % 1).any():
        return None
    for holder in CODE_TYPES:
        limits = np.iinfo(holder)
        is_alike = (limits.min < 0) == (ends[0] < 0)
        if is_alike and limits.min <= min(ends[0], zeros.min()) and max(ends[1], zeros.max()) <= limits.max:
            return holder
    return None


def _quant(steps: _Steps) -> None:
    _, scale, zero, width = steps.node.input
    ends = steps.ends(steps.bits(width), narrow_default=1)
    if steps.bits(width) == 1 and steps.given.get("signed", 1):
        steps.finish(steps.signs(steps.unscaled()), (-1, 1), scale, zero)
    else:
        steps.finish(steps.by_mode(steps.limited(steps.unscaled(), *ends), b"ROUND"), ends, scale, zero)


def _bipolar_quant(steps: _Steps) -> None:
    x, scale = steps.node.input
    steps.finish(steps.signs(x), (-1, 1), scale, zero="")


def _first_trunc(steps: _Steps) -> None:
    _, scale, zero, width, out_width = steps.node.input
    divisor = steps.add("Pow", steps.number(2), steps.add("Sub", width, out_width))
    codes = steps.by_mode(steps.add("Div", steps.rounded(steps.unscaled()), divisor), b"FLOOR")
    steps.finish_as_floats(codes, scale, zero)


def _second_trunc(steps: _Steps) -> None:
    _, scale, zero, _, out_scale, out_width = steps.node.input
    log_ratio = steps.add("Log", steps.add("Div", out_scale, scale))
    places = steps.rounded(steps.add("Div", log_ratio, steps.number(np.log(2))))
    divisor = steps.add("Pow", steps.number(2), places)
    ends = steps.ends(steps.bits(out_width), narrow_default=0)
    codes = steps.by_mode(steps.limited(steps.add("Div", steps.rounded(steps.unscaled()), divisor), *ends), b"FLOOR")
    zeros = steps.rewriter.stored(zero)
    steps.finish(
        codes, ends, out_scale, "" if zeros is not None and not zeros.any() else steps.add("Div", zero, divisor)
    )


# By the operator and the number of its inputs, which tells the two versions of Trunc apart.
_WRITERS = {
    ("Quant", 4): _quant,
    ("IntQuant", 4): _quant,
    ("BipolarQuant", 2): _bipolar_quant,
    ("Trunc", 5): _first_trunc,
    ("Trunc", 6): _second_trunc,
}
