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
_HOST_ROUNDINGS = 4  # last places of 1: a sigmoid or a softmax is no more accurate than that, however small it is


class Agreement:
    """Integers must be equal, and floats within the tolerance. `source` names where `wanted` came from.

    Quantising a float that was rounded otherwise can move an integer by a step, and one step spreads. With `excuses`,
    what follows from such a step is left to the check of each layer by itself. So is what a layer on the host
    makes of a rounding, which is no fault of the device.
    """

    def __init__(self, source: str, wanted: Arrays, excuses: bool) -> None:
        self.source, self.wanted, self._excuses = source, wanted, excuses
        self.equal: set[str] = set()
        self.near: dict[str, float] = {}  # floats, each with its error as a share of its largest magnitude
        self.stepped: set[str] = set()  # integers within their layer's slack
        self.excused: set[str] = set()
        self.rounded: set[str] = set()  # those of the excused that the host gives otherwise by a rounding alone
        self._from_device: set[str] = set()

    def is_exact(self, layer: Layer) -> bool:
        """Whether the layer read the very values that the source's did, as far as is known."""
        return not any(name in self.near or name in self.stepped or name in self.excused for name in layer.reads)

    def judge(self, layer: Layer, written: Arrays, on_host: bool = False) -> Failure | None:
        """Hold what the layer wrote to the source's tensors, and remember how near each was."""
        if not on_host:
            self._from_device.update(layer.writes)
        is_after_a_step = any(name in self.stepped or name in self.excused for name in layer.reads)
        for name in layer.writes:
            if name not in self.wanted:
                continue
            wanted, got = self.wanted[name], written[name]
            if wanted.shape != got.shape:
                summary = (
                    f"'{printable(name)}' has the shape {list(got.shape)}, and in {self.source} {list(wanted.shape)}"
                )
                return Failure("expect", summary)
            is_float = wanted.dtype.kind == "f"
            if not (mismatches(wanted, got) if wanted.size else np.False_).any():
                self.equal.add(name)
            elif not (wrong := _too_far(wanted, got, layer.slack)).any():
                self._note_near(name, wanted, got)
            elif self._excuses and on_host and _is_a_rounding(wanted, got):
                self.excused.add(name)
                self.rounded.update([name] * is_float)
            elif self._excuses and (is_after_a_step or not (self.is_exact(layer) or (is_float and not on_host))):
                self.excused.add(name)
            else:
                return self._failure(name, wanted, got, wrong)
        return None

    def of_device(self, names: Iterable[str]) -> list[str]:
        """Return those of the tensors that the device computed."""
        return [name for name in names if name in self._from_device]

    def __str__(self) -> str:
        """The host's tensors are left out, since they are the runtime's own work."""
        equal, near, excused = map(self.of_device, (self.equal, self.near, self.excused))
        parts = [f"{len(equal):,} tensors equal bit for bit"] * bool(equal)
        if near:
            error = max(self.near[name] for name in near)
            worst = f"{error:.1e} of their largest value ({FLOAT_TOLERANCE:.0e} is allowed)"
            parts.append(f"{len(near):,} float tensors within {worst}")
        parts += [f"{len(excused):,} not compared"] * bool(excused)
        return f"{self.source}: {', '.join(parts) or 'only in tensors that the host computed'}"

    def _note_near(self, name: str, wanted: NDArray[Any], got: NDArray[Any]) -> None:
        if wanted.dtype.kind == "f":
            finite = np.isfinite(wanted)
            error = np.abs(np.subtract(wanted[finite], got[finite], dtype=np.float64)).max(initial=0)
            self.near[name] = float(error and error / _largest(wanted))
        else:
            self.stepped.add(name)

    def _failure(self, name: str, wanted: NDArray[Any], got: NDArray[Any], wrong: NDArray[np.bool_]) -> Failure:
        index = tuple(map(int, np.unravel_index(wrong.argmax(), wrong.shape)))
        details = [("first", f"{printable(name)}{list(index)}  expected {wanted[index]!s}  got {got[index]!s}")]
        if wanted.dtype.kind == "f":
            details.append(("bound", f"{FLOAT_TOLERANCE * _largest(wanted):.3g} for every element"))
        summary = f"{np.count_nonzero(wrong):,} of {wrong.size:,} values differ from {self.source}"
        return Failure("expect", summary, tuple(details))


def _too_far(wanted: NDArray[Any], got: NDArray[Any], slack: int) -> NDArray[np.bool_]:
    if wanted.dtype.kind != "f" and not slack:
        return mismatches(wanted, got)
    bound = FLOAT_TOLERANCE * _largest(wanted) if wanted.dtype.kind == "f" else slack
    return outside_bound(wanted, got, np.broadcast_to(np.float64(bound), wanted.shape))


def _is_a_rounding(wanted: NDArray[Any], got: NDArray[Any]) -> bool:
    bound = _HOST_ROUNDINGS * float(np.finfo(wanted.dtype).eps) if wanted.dtype.kind == "f" else 1
    return not outside_bound(wanted, got, np.broadcast_to(np.float64(bound), wanted.shape)).any()


def _largest(values: NDArray[Any]) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))
