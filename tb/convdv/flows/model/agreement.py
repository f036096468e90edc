"""Holds a model's tensors to those of its runtime, or of a file."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convdv.core.cases import Arrays
from convdv.core.results import Failure
from convdv.files.names import printable
from convdv_golden import Layer, mismatches, outside_bound

FLOAT_TOLERANCE = 1e-3  # as a share of a tensor's largest magnitude
_FLOAT16_TOLERANCE = 2e-2  # one rounding to float16 can take up nearly all of the other
# In units of the last place of 1: a sigmoid or a softmax is no more accurate than that, however small its result is.
_HOST_ROUNDING_ULPS = 4

_Tensor = NDArray[Any]  # an array of any type that a model may have


class Agreement:
    """Compares what each layer writes with a source's tensors, and remembers how close each was.

    Integers must be equal, and floats within the tolerance. But quantising a float that was rounded otherwise can move
    an integer by a step, and one step spreads. Such a tensor can be *excused*: it is then left to the check of its
    layer by itself. So is what a layer on the host makes of a rounding, which is no fault of the device.

    Attributes:
        source: What messages call the source.
        expected: Its tensors, by name.
        equal: The names of the tensors that were equal bit for bit.
        float_errors: For each float tensor within the tolerance, its error as a share of its largest magnitude.
        within_slack: The integer tensors that differed by no more than their layer's slack.
        excused: The tensors that were excused.
        host_rounded: Those of them that are floats, and that the host gave otherwise by a rounding alone.
    """

    def __init__(self, source: str, expected: Arrays, may_excuse: bool) -> None:
        self.source = source
        self.expected = expected
        self.equal: set[str] = set()
        self.float_errors: dict[str, float] = {}
        self.within_slack: set[str] = set()
        self.excused: set[str] = set()
        self.host_rounded: set[str] = set()
        self._may_excuse = may_excuse
        self._from_device: set[str] = set()
        has_float16 = any(values.dtype == np.float16 for values in expected.values())
        self._tolerance = _FLOAT16_TOLERANCE if has_float16 else FLOAT_TOLERANCE

    def has_exact_inputs(self, layer: Layer) -> bool:
        """Return whether the layer read the very values that the source's did, as far as is known."""
        return not self._reads_a_step(layer) and not any(name in self.float_errors for name in layer.reads)

    def has_checked(self, name: str) -> bool:
        """Return whether a tensor was found equal, or within the tolerance for floats."""
        return name in self.equal or name in self.float_errors

    def judge(self, layer: Layer, written: Arrays, on_host: bool = False) -> Failure | None:
        """Return a failure for the first tensor that the layer got wrong, if there is one."""
        if not on_host:
            self._from_device.update(layer.writes)
        for name in layer.writes:
            if name in self.expected and (failure := self._judge_tensor(name, written[name], layer, on_host)):
                return failure
        return None

    def of_device(self, names: Iterable[str]) -> list[str]:
        """Return only the tensors that the device computed."""
        return [name for name in names if name in self._from_device]

    def __str__(self) -> str:
        """Return the counts in words. The host's tensors are left out, since they are the runtime's own work."""
        parts = []
        if equal := self.of_device(self.equal):
            parts.append(f"{len(equal):,} tensors equal bit for bit")
        if close := self.of_device(self.float_errors):
            error = max(self.float_errors[name] for name in close)
            worst = f"{error:.1e} of their largest value ({self._tolerance:.0e} is allowed)"
            parts.append(f"{len(close):,} float tensors within {worst}")
        if excused := self.of_device(self.excused):
            parts.append(f"{len(excused):,} not compared")
        return f"{self.source}: {', '.join(parts) or 'only in tensors that the host computed'}"

    def _judge_tensor(self, name: str, actual: _Tensor, layer: Layer, on_host: bool) -> Failure | None:
        """Return the failure if a layer's tensor differs from the expected one by more than it may."""
        expected = self.expected[name]
        if expected.shape != actual.shape:
            shapes = f"{list(actual.shape)}, and in {self.source} {list(expected.shape)}"
            return Failure("expect", f"'{printable(name)}' has the shape {shapes}")
        if not expected.size or not mismatches(expected, actual).any():
            self.equal.add(name)
            return None

        is_float = _is_float(expected)
        wrong = _too_far(expected, actual, layer.slack, self._tolerance)
        if not wrong.any():
            if is_float:
                self.float_errors[name] = _relative_error(expected, actual)
            else:
                self.within_slack.add(name)
        elif self._may_excuse and on_host and _differ_by_a_rounding(expected, actual):
            self.excused.add(name)
            if is_float:
                self.host_rounded.add(name)
        elif self._may_excuse and self._may_have_spread(layer, is_float, on_host):
            self.excused.add(name)
        else:
            return self._failure(name, expected, actual, wrong)
        return None

    def _reads_a_step(self, layer: Layer) -> bool:
        return any(name in self.within_slack or name in self.excused for name in layer.reads)

    def _may_have_spread(self, layer: Layer, is_float: bool, on_host: bool) -> bool:
        """Return whether a small difference in the layer's inputs can explain a large one in its result."""
        if self._reads_a_step(layer):
            return True
        # Only quantising, or an operator of the host's, can magnify a float's rounding.
        can_magnify = on_host or not is_float
        return can_magnify and not self.has_exact_inputs(layer)

    def _failure(self, name: str, expected: _Tensor, actual: _Tensor, wrong: NDArray[np.bool_]) -> Failure:
        index = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
        details = [("first", f"{printable(name)}{list(index)}  expected {expected[index]!s}  got {actual[index]!s}")]
        if _is_float(expected):
            details.append(("bound", f"{self._tolerance * _largest_magnitude(expected):.3g} for every element"))
        summary = f"{np.count_nonzero(wrong):,} of {wrong.size:,} values differ from {self.source}"
        return Failure("expect", summary, tuple(details))


def _is_float(tensor: _Tensor) -> bool:
    return tensor.dtype.kind == "f"


def _too_far(expected: _Tensor, actual: _Tensor, slack: int, tolerance: float) -> NDArray[np.bool_]:
    if _is_float(expected):
        return _further_than(tolerance * _largest_magnitude(expected), expected, actual)
    return _further_than(slack, expected, actual) if slack else mismatches(expected, actual)


def _differ_by_a_rounding(expected: _Tensor, actual: _Tensor) -> bool:
    bound = _HOST_ROUNDING_ULPS * float(np.finfo(expected.dtype).eps) if _is_float(expected) else 1
    return not _further_than(bound, expected, actual).any()


def _further_than(bound: float, expected: _Tensor, actual: _Tensor) -> NDArray[np.bool_]:
    return outside_bound(expected, actual, np.broadcast_to(np.float64(bound), expected.shape))


def _relative_error(expected: _Tensor, actual: _Tensor) -> float:
    finite = np.isfinite(expected)
    error = float(np.abs(np.subtract(expected[finite], actual[finite], dtype=np.float64)).max(initial=0))
    return error / _largest_magnitude(expected) if error else 0.0


def _largest_magnitude(tensor: _Tensor) -> float:
    return float(np.abs(tensor[np.isfinite(tensor)]).max(initial=0))
