"""Finds, within a device's limits, a job for a bin of the coverage model."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import cycle, islice
from random import Random

from convdv.core.coverpoints import Bin
from convdv.device.base import Device
from convdv.device.values import Constraints, allows
from convdv.stimulus.kinds import Jobs
from convdv.stimulus.search import taken_near, witness
from convdv.stimulus.shapes import shaped_part
from convdv.stimulus.sizing import roughly_fitted, usual_cycles
from convdv.stimulus.sketch import Sketch, random_sketch
from convdv.stimulus.space import Space
from convdv.stimulus.tours import taken_spaces
from convdv_golden import Op

from .forecast import may_hit
from .functional import joint_aim

_RUN_KEYS = ("data", "stall", "pace", "scenario", "behind")  # the keys of an aim; its others are job keys
_TRIES = 120  # besides those that give each space a turn
_MOST_REFUSED = 12  # sketches, which are moved towards a witness


def is_reachable(parts: Sequence[Bin], device: Device) -> bool:
    """Return whether the device takes a job that may hit a bin."""
    # Many crosses share a part that is out of reach, and a search that finds nothing is the longest.
    return all(_is_part_reachable(part, device) for part in parts) and any(sketches_for(parts, device, Random(0)))


@cache
def _is_part_reachable(part: Bin, device: Device) -> bool:
    return any(sketches_for([part], device, Random(0)))


def sketches_for(parts: Sequence[Bin], device: Device, rng: Random) -> Iterator[Sketch]:
    """Yield sketches that the device takes, and that hit every part as far as can be told before a run."""
    return (sketch for sketch in _candidates(parts, device, rng) if may_hit(parts, sketch.job, device))


def _candidates(parts: Sequence[Bin], device: Device, rng: Random) -> Iterator[Sketch]:
    """Yield sketches to try. An aim is only one way to a bin, which the limits may shut, so a third go without."""
    required = _constraints(joint_aim(part for part in parts if part.is_exact))
    spaces = [part for space in taken_spaces(device) if (part := _within(space, required))]
    if all(part.is_exact for part in parts):
        yield from filter(None, map(witness, rng.sample(spaces, len(spaces))))
        return
    if not spaces:
        return
    aimed = spaces
    for key, values in _constraints(joint_aim(parts)).items():
        if key not in required:
            aimed = [part for space in aimed if (part := shaped_part(space, {key: values}))] or aimed

    sources = [cycle(rng.sample(some, len(some))) for some in (aimed, aimed, spaces)]
    refused = 0
    for source in islice(cycle(sources), _TRIES + len(sources) * len(spaces)):
        space = next(source)
        sketch = roughly_fitted(random_sketch(space, "corner", rng), usual_cycles(device), rng)
        if not sketch.refusal:
            yield sketch
            continue
        refused += 1
        if refused <= _MOST_REFUSED and witness(space) and (taken := taken_near(sketch, rng)):
            yield taken


def _within(space: Space, required: Constraints) -> Space | None:
    """Return the part of a space that meets the constraints, or None. Its operation must have all of their keys."""
    if not allows(required.get("op"), "op", space.op):
        return None
    if not all(key in space.op.operation.keys for key in required):
        return None
    return space.within(required)


def _constraints(aim: Mapping[str, object]) -> Constraints:
    """Return the job keys of an aim, read as a test's are."""
    keys = {key: values for key, values in aim.items() if key not in _RUN_KEYS}
    constraints = Jobs({"op": list(Op.known())} | keys).constraints
    return {key: constraints[key] for key in keys}
