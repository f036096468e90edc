"""Works out how much of a model's work the device does."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from convdv.core.results import Failure
from convdv.files.names import printable

from .placement import PlacedLayer

DEFAULT_MIN_SHARE = 0.5
# These only bring tensors into and out of a quantised model.
_CONVERSIONS = ("QuantizeLinear", "DequantizeLinear", "QUANTIZE", "DEQUANTIZE")
_ROUNDING_ERROR = 1e-9  # so that a share of 0.29 is 29%, and not 28.99...


class Share(NamedTuple):
    """Holds the layers of a model, and the positions of those that the device has done.

    Work is counted in multiply-adds. In a model that has none, it is counted in layers.
    """

    layers: Sequence[PlacedLayer]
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
        if least and self._uncounted:
            summary = f"the host does multiply-adds that cannot be counted, in {_described(self._uncounted[0])}"
            return Failure("check", summary, (("hint", "to accept that, give --min-share 0, or min_share = 0"),))
        if self._fraction >= least:
            return None
        example = self._main_example()
        details = (
            ("reason", f"{_described(example)}: {printable(example.why_host)}"),
            ("hint", "to accept that, lower --min-share, or min_share in a plan"),
        )
        return Failure("check", f"{self}, and at least {100 * least:g}% must be", details)

    def __str__(self) -> str:
        percent = int(100 * self._fraction + _ROUNDING_ERROR)  # rounded down, so that 100% means all
        unit = "multiply-adds" if self.macs else "layers"
        text = f"{percent}% of the {unit} on the device"
        return f"at most {text}" if self._uncounted else text

    @property
    def _uncounted(self) -> list[PlacedLayer]:
        return [placed for placed in self.layers if placed.layer.macs is None]

    @property
    def _fraction(self) -> float:
        if self.macs:
            return self.device_macs / self.macs
        return len(self.done) / max(1, sum(map(_is_work, self.layers)))

    def _main_example(self) -> PlacedLayer:
        """Return the largest of the layers that have the reason which keeps the most work on the host."""
        counts_macs = self.macs > 0

        def work(placed: PlacedLayer) -> int:
            return (placed.layer.macs or 0) if counts_macs else int(_is_work(placed))

        on_host = [placed for position, placed in enumerate(self.layers) if position not in self.done]
        work_by_reason = Counter[str]()
        for placed in on_host:
            work_by_reason[placed.why_host] += work(placed)
        [(main_reason, _)] = work_by_reason.most_common(1)
        return max((placed for placed in on_host if placed.why_host == main_reason), key=work)


def _is_work(placed: PlacedLayer) -> bool:
    return not placed.layer.is_view and placed.layer.operator not in _CONVERSIONS


def _described(placed: PlacedLayer) -> str:
    return printable(f"{placed.layer.name} ({placed.layer.operator})")
