"""Finds, within a device's limits, a job for a bin of the coverage model."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import cycle, islice
from random import Random
from typing import Any

from convdv.core.coverpoints import Bin
from convdv.device.base import Device
from convdv.device.values import Constraints, allows
from convdv.stimulus.kinds import Jobs
from convdv.stimulus.search import taken_near, witness
from convdv.stimulus.shapes import has_shape
from convdv.stimulus.sizing import roughly_fitted, usual_cycles
from convdv.stimulus.sketch import Sketch, sketch_in
from convdv.stimulus.space import Space
from convdv.stimulus.tours import taken_spaces
from convdv.stimulus.wishes import corner_wishes
from convdv_golden import Op

from .functional import forecast, joint_aim, may_hold

RUN_KEYS = ("data", "stall", "pace", "scenario")  # of an aim; its others are job keys
_TRIES = 120
_MOST_REFUSED = 12


def is_reachable(parts: Sequence[Bin], device: Device) -> bool:
    """Return whether the device takes a job that may hit a bin."""
    # Many crosses share a part that is out of reach, and a search that finds nothing is the longest.
    known = _reachable_parts(device)
    for part in parts:
        if id(part) not in known:
            known[id(part)] = any(sketches_for([part], device, Random(0)))
    return all(known[id(part)] for part in parts) and any(sketches_for(parts, device, Random(0)))


@cache
def _reachable_parts(device: Device) -> dict[int, bool]:
    """Return what is known so far, by each part's `id`."""
    return {}


def sketches_for(parts: Sequence[Bin], device: Device, rng: Random) -> Iterator[Sketch]:
    """Yield sketches that the device takes, and that hit every part as far as can be told before a run."""
    for sketch in _candidates(parts, device, rng):
        sample = forecast(sketch.job, device)
        if all(may_hold(part.may_hold or part.holds, sample) for part in parts):
            yield sketch


def aimed_spaces(parts: Sequence[Bin], device: Device) -> tuple[list[Space], list[Space]]:
    """Return the spaces in which a bin must lie, and the parts of them at which it aims."""
    required = _constraints(joint_aim(part for part in parts if part.is_exact))
    spaces = [part for space in taken_spaces(device) if (part := _within(space, required))]
    aimed = spaces
    for key, values in _constraints(joint_aim(parts)).items():
        if key not in required:
            aimed = [part for space in aimed if (part := space.within({key: values})) and has_shape(part)] or aimed
    return spaces, aimed


def _within(space: Space, required: Constraints) -> Space | None:
    if not allows(required.get("op"), "op", space.op):
        return None
    if not all(key in space.op.operation.keys for key in required):
        return None
    return space.within(required)


def _constraints(aim: Mapping[str, Any]) -> Constraints:
    keys = {key: values for key, values in aim.items() if key not in RUN_KEYS}
    constraints = dict(Jobs({"op": list(Op.known())} | keys).constraints)
    return {key: constraints[key] for key in keys}


def _candidates(parts: Sequence[Bin], device: Device, rng: Random) -> Iterator[Sketch]:
    """An aim is only one way to a bin, which the device's limits may shut, so every other try goes without."""
    spaces, aimed = aimed_spaces(parts, device)
    if all(part.is_exact for part in parts):
        yield from filter(None, map(witness, rng.sample(spaces, len(spaces))))
        return
    turns = [cycle(rng.sample(some, len(some))) for some in (aimed, aimed, spaces)] if spaces else []
    refused = 0
    for spaces_in_turn in islice(cycle(turns), _TRIES + 3 * len(spaces)):
        space = next(spaces_in_turn)
        sketch = roughly_fitted(sketch_in(space, corner_wishes(space, rng), rng), usual_cycles(device), rng)
        if not sketch.refusal:
            yield sketch
        elif (refused := refused + 1) <= _MOST_REFUSED and witness(space) and (taken := taken_near(sketch, rng)):
            yield taken
