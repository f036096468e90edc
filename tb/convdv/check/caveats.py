"""What a run did not exercise or check. A pass says no more than that."""

from collections.abc import Iterator

from convdv.core.results import ERROR_RESPONSES, OVERLAPS, STALLS, ZERO_STATE, Tally
from convdv.core.wording import counted
from convdv.device.base import Device, MemoryMappedDevice
from convdv.device.checks import checks_of, skipped_checks

_SCENARIOS = {
    "reset_mid_job": "a reset in mid-job",
    "bus_error": "bus errors",
    "start_while_busy": "a start while busy",
    "register_reset": "the registers' reset values",
    "register_bits": "each bit of the registers",
}


def caveats(device: Device, tally: Tally) -> list[str]:
    """Return the text of each NOTE line of a run's summary. A run without a simulator has only the waivers."""
    if not tally.peaks.get("cycles"):
        return list(waivers(device))
    return [*_not_exercised(device, tally), *waivers(device), *_left_to_the_adapter(tally), *_arithmetic(tally)]


def _not_exercised(device: Device, tally: Tally) -> Iterator[str]:
    """Yield what this run did not put the device through, and what no run can."""
    usual = ["reset_mid_job"]
    if isinstance(device, MemoryMappedDevice):
        if ERROR_RESPONSES in tally.exercised:
            usual.append("bus_error")
        usual.append("start_while_busy")
    left = []
    if STALLS not in tally.exercised:
        left.append("stalls")
    if device.max_in_flight > 1 and OVERLAPS not in tally.exercised:
        left.append("several jobs in flight")
    if tally.exercised[ZERO_STATE] == tally.counts.total():
        left.append("random power-up state")
    scenarios = [name for name in device.scenarios if name not in tally.exercised]
    left += [words for name, words in _SCENARIOS.items() if name in scenarios]
    if own := [name for name in scenarios if name not in _SCENARIOS]:
        left.append(f"the {'scenario' if len(own) == 1 else 'scenarios'} {', '.join(own)}")
    if left:
        yield f"not exercised in this run: {', '.join(left)}"
    if lacking := [_SCENARIOS[name] for name in usual if name not in device.scenarios]:
        yield f"never exercised, since the adapter has no such scenario: {', '.join(lacking)}"


def waivers(device: Device) -> Iterator[str]:
    """Yield a line for each check that the adapter waives."""
    for name, reason in skipped_checks(device).items():
        yield f"not checked: {checks_of(device)[name]}, since the adapter waives {name}: {' '.join(reason.split())}"


def _left_to_the_adapter(tally: Tally) -> Iterator[str]:
    if jobs := tally.sums["host_results"]:
        written = f"{tally.sums['host_bytes']:,.0f} bytes in {jobs:,.0f} of {counted(tally.counts.total(), 'job')}"
        yield f"the host wrote results itself ({written}), so those show the driver's work as well as the device's"
    for side in ("inputs", "outputs"):
        if jobs := tally.sums[f"ignored_{side}"]:
            yield f"the adapter ignored the stalls of pauses.{side} in {jobs:,.0f} of {tally.exercised[STALLS]:,} jobs"


def _arithmetic(tally: Tally) -> Iterator[str]:
    for bits, needed in sorted(tally.sum_bits.items()):
        if needed < bits:
            yield f"the largest sum needed {needed} of the accumulator's {bits} bits"
    saturated = tally.sums["saturated"]
    outputs = tally.sums["outputs"]
    if outputs and saturated > outputs / 2:
        yield f"{saturated:,.0f} of {outputs:,.0f} outputs lay at a clamp, where a wrong sum does not show"
