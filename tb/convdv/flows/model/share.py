"""How much of a model's work the device does."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from convdv.core.results import Failure
from convdv.files.names import printable

from .placement import Placed

DEFAULT_MIN_SHARE = 0.5
# They only bring tensors into and out of a quantised model.
_CONVERSIONS = ("QuantizeLinear", "DequantizeLinear", "QUANTIZE", "DEQUANTIZE")


class Share(NamedTuple):
    """The layers of a model, and the positions of those that the device has done."""

    layers: Sequence[Placed]
    done: Collection[int]

    @property
    def macs(self) -> int:
        """The multiply-adds of the whole model, as far as they can be counted."""
        return sum(placed.layer.macs or 0 for placed in self.layers)

    @property
    def device_macs(self) -> int:
        return sum(self.layers[position].layer.macs or 0 for position in self.done)

    def failure(self, least: float) -> Failure | None:
        """Return a failure with the main reason, unless the device is known to have done the share `least`."""
        hint = ("hint", "to accept that, lower --min-share, or min_share in a plan")
        if least and (uncounted := self._uncounted):
            summary = f"the host does multiply-adds that cannot be counted, in {_named(uncounted[0])}"
            return Failure("check", summary, (("hint", "to accept that, give --min-share 0, or min_share = 0"),))
        if self._fraction >= least:
            return None
        left = [position for position in range(len(self.layers)) if position not in self.done]
        by_reason = Counter[str]()
        for position in left:
            by_reason[self.layers[position].why_host] += self._weight(position)
        reason = by_reason.most_common(1)[0][0]
        largest = max((position for position in left if self.layers[position].why_host == reason), key=self._weight)
        details = (("reason", f"{_named(self.layers[largest])}: {printable(reason)}"), hint)
        return Failure("check", f"{self}, and at least {100 * least:g}% must be", details)

    def __str__(self) -> str:
        percent = int(100 * self._fraction + 1e-9)  # rounded down, so that 100% means all
        counted = "multiply-adds" if self.macs else "layers"
        return f"{'at most ' * bool(self._uncounted)}{percent}% of the {counted} on the device"

    @property
    def _uncounted(self) -> list[Placed]:
        return [placed for placed in self.layers if placed.layer.macs is None]

    @property
    def _fraction(self) -> float:
        if total := self.macs:
            return self.device_macs / total
        return len(self.done) / max(1, sum(map(_is_work, self.layers)))

    def _weight(self, position: int) -> int:
        placed = self.layers[position]
        return placed.layer.macs or (_is_work(placed) and not self.macs)


def _is_work(placed: Placed) -> bool:
    return not placed.layer.is_view and placed.layer.operator not in _CONVERSIONS


def _named(placed: Placed) -> str:
    return printable(f"{placed.layer.name} ({placed.layer.operator})")
