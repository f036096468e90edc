"""The bins that follow from a device's limits: the steps of each range, the usual layers, and pairs of options."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Any

from convdv.device.base import Device
from convdv.stimulus.choices import choices_made
from convdv.stimulus.layer_stops import LAYERS
from convdv.stimulus.layers import layer_names
from convdv.stimulus.option_tour import PAIRS, option_tour, pair_names
from convdv.stimulus.size_tour import SIZES, Step, declared_steps, size_tour, steps_too_long
from convdv.stimulus.space import Slot
from convdv.stimulus.tours import Stop
from convdv_golden import Job, Op

DECLARED_GROUPS = (SIZES, LAYERS, PAIRS)


@cache
def declared_bins(device: Device) -> Mapping[str, Stop | None]:
    """Return each bin that a job can hit, with the stop that hits it. A job that would take too long has none."""
    stops = (*size_tour(device).stops, *option_tour(device, 2).stops)
    found: dict[str, Stop | None] = {goal: stop for stop in stops for goal in stop.goals}
    found |= dict.fromkeys(steps_too_long(device))
    return {name: found[name] for name in sorted(found)}


def declared_hits(job: Job, device: Device) -> list[str]:
    """Return the names of the bins that a job hits."""
    sizes = [name for slot in _slots_of(device, job.op) for name in _steps_at(device, job.op, slot, slot.value_in(job))]
    layers = [f"{LAYERS}/{job.op},{name}" for name in layer_names(job)]
    return [*sizes, *layers, *pair_names(job.op, choices_made(job, device))]


@cache
def _slots_of(device: Device, op: Op) -> list[Slot]:
    return list(dict.fromkeys(step.slot for step in declared_steps(device) if op in step.ops))


@cache
def _steps_at(device: Device, op: Op, slot: Slot, value: int | None) -> list[str]:
    """Return the names of the steps that a value of a slot reaches."""
    steps = (step for step in declared_steps(device) if step.slot == slot and op in step.ops)
    return [] if value is None else [step.name for step in steps if value in step.values]


def visited_ranges(counts: Mapping[str, int], device: Device) -> list[dict[str, Any]]:
    """Return each range of the limits with the jobs at each of its steps, for a report. `counts` has every bin."""
    steps_by_range = defaultdict[tuple[tuple[Op, ...], str], list[Step]](list)
    # Each operation has its own top step, which is shown in the row of the range that it shares.
    sharers: dict[tuple[Op, str], tuple[Op, ...]] = {}
    for step in declared_steps(device):
        key = str(step.slot)
        if not step.is_top:
            sharers |= {(op, key): step.ops for op in step.ops}
        if step.name in counts:
            steps_by_range[sharers.get((step.ops[0], key), step.ops), key].append(step)
    ranges = []
    for (ops, key), steps in steps_by_range.items():
        rows = [{"values": step.label, "ops": list(map(str, step.ops)), "jobs": counts[step.name]} for step in steps]
        ranges.append({"ops": list(map(str, ops)), "key": key, "steps": rows})
    return ranges
