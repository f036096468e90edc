"""Finds, within a device's limits, a job for a bin.

It breeds jobs from the limits themselves, so it depends neither on a bin's aim nor on what the tests usually draw.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from random import Random
from typing import Any, NamedTuple

import numpy as np

from convdv_golden import DType, Job, JobError, Layout, Op, make_job

from ..core.coverpoints import Bin, Sample
from ..core.device import Device, refusal_of
from ..core.limits import without_unlisted
from ..core.opt_in import OPT_IN_KEYS, Limits, allows, full_limits, opt_in_keys, takes_same
from ..stimulus.quantised import add_keys, conv_keys, draw_rule, pool_keys, without_plain_scales
from ..stimulus.randomizer import OPT_IN, ConstraintError, Keys, Randomizer
from .functional import all_bins, forecast, joint_aim, limits_of_bin, may_hold
from .model.common import TILING

_POOL_TRIES = 5_000
_PATIENCE = 500  # tries without a new bin, after which a pool is complete
_CROSS_TRIES = 150
_COUNTS = ("n", "c", "k", "size")
_PER_AXIS = ("size", "filter", "stride", "dilation", "pad", "pad_end", "halo_in", "halo_out")
# For a key that may have any value.
_ANY: dict[str, Sequence[Any]] = {
    **dict.fromkeys(("c", "k", "size"), range(1, 65)),
    **dict.fromkeys(("n", "filter", "stride", "dilation", "groups", "split_k"), range(1, 8)),
    **dict.fromkeys(("pad", "halo_in", "halo_out"), range(8)),
    **dict.fromkeys(("dtype", "out_dtype", "dy_dtype"), tuple(DType)),
    **dict.fromkeys(("layout", "filter_layout", "out_layout"), tuple(Layout)),
    **dict.fromkeys(("bias", "relu", "count_pad"), (False, True)),
    **dict.fromkeys(("alpha", "beta"), (-1, 0, 1, 2)),
    "dims": (2, 3),
    "pad_end": range(-2, 8),
    "pool": ("max", "avg"),
    "mode": ("cross", "conv"),
    "split_k_mode": ("serial", "parallel"),
    "vector": ("c", "n"),
    "direction": ("forward", "backward"),
}
_ANY_JOB = Bin(lambda _: True)
_Bins = Sequence[Sequence[Bin]]  # each by its parts


class _Found(NamedTuple):
    keys: Keys  # None stands for a key's default
    sample: Sample


def is_reachable(parts: Sequence[Bin], device: Device) -> bool:
    return next(_crossings(parts, device, Random(0)), None) is not None


def small_job_for(parts: Sequence[Bin], device: Device, seed: int) -> Job | None:
    """Where the seed finds none, the job that showed the bin to be reachable."""
    found = next((it for start in (seed, 0) for it in _crossings(parts, device, Random(start))), None)
    if not found:
        return None
    for name in (name for name in _COUNTS if name in found.keys):
        now = max(found.keys[name]) if name == "size" else found.keys[name]
        choices = _choices(device, name)
        for less in (it for it in (*choices[:24], *choices[24 :: 1 + len(choices) // 64]) if 8 <= it < now):
            value = [min(less, it) for it in found.keys[name]] if name == "size" else less
            smaller = _legal(found.keys | {name: value}, device)
            if smaller and all(
                it.holds(smaller.sample) if it is TILING.bins["several_tiles"] else _may_hold(it, smaller)
                for it in parts
            ):
                found = smaller
                break
    return found.sample.job


def _may_hold(part: Bin, found: _Found) -> bool:
    return may_hold(part.may_hold or part.holds, found.sample)


def _crossings(parts: Sequence[Bin], device: Device, rng: Random) -> Iterator[_Found]:
    """Mixes the keys of jobs that each have one of the parts."""
    parts = parts or [_ANY_JOB]
    fixed = {key: wanted for part in parts if part.is_exact for key, wanted in part.aim.items()}
    loose = [part for part in parts if not part.is_exact]
    for op in map(Op, [fixed["op"]] if "op" in fixed else Op):
        parents = [_pool(device, op).get(id(part), []) for part in parts]
        if not all(parents):
            continue
        rarest = min(parents, key=len)
        yield from (it for it in rng.sample(rarest, len(rarest)) if all(_may_hold(part, it) for part in parts))
        for number in range(_CROSS_TRIES * max(1, len(loose)) ** 2):
            keys, *others = (rng.choice(some).keys for some in rng.sample(parents, len(parents)))
            if number % 2 and loose:
                keys = _steered(keys, joint_aim(loose), device, rng)
            elif number:
                for other in (*others, *[_fresh(device, op, rng, len(keys["size"]))] * (number % 4 == 0)):
                    keys = _mixed(keys, other, 0.3, rng)
            if (found := _legal(keys | fixed, device)) and all(_may_hold(part, found) for part in parts):
                yield found


def _steered(keys: Keys, aim: Mapping[str, Any], device: Device, rng: Random) -> Keys:
    """Randomises again only the keys that an aim is about, with the aim's own values where the limits have them."""
    names = [*aim, *(("size", "filter", "dilation") if aim.keys() & set(_PER_AXIS) else ())]
    keys = dict(keys)
    for name in (
        name for name in dict.fromkeys(names) if name in _free_keys(device, keys["op"]) and rng.random() < 0.8
    ):
        choices, wanted = _choices(device, name), aim.get(name, [])
        aimed = [it for it in (wanted if isinstance(wanted, list) else [wanted]) if it in choices]
        value = rng.choice(aimed) if aimed and rng.random() < 0.5 else _pick(choices, rng)
        keys[name] = [value] * len(keys["size"]) if name in _PER_AXIS else value
    if "pad_end" in keys and rng.random() < 0.3:
        keys["pad_end"] = None
    return keys


@cache
def _pool(device: Device, op: Op) -> dict[int, list[_Found]]:
    """Legal jobs, by the id of each bin that they have. Those with rare bins are bred from most."""
    pool, rng = defaultdict[int, list[_Found]](list), Random(0)
    if (ops := _limits(device).get("op")) is not None and op not in ops:
        return pool
    wanted: _Bins = [
        parts
        for parts in all_bins(device).values()
        if limits_of_bin(parts, device) is not None and all(it.aim.get("op", op) == op for it in parts if it.is_exact)
    ]
    known = {id(part): part for parts in (*wanted, [_ANY_JOB]) for part in parts}
    listed = [part for part in known.values() if part.is_exact and _is_listed(part.aim, device, op)]
    last_news = 0
    for number in range(_POOL_TRIES):
        if pool and (not wanted or number > last_news + _PATIENCE):
            break
        if pool and number % 3:
            parent = rng.choice(min(rng.choices(list(pool.values()), k=3), key=len)).keys
            keys = _mixed(parent, _fresh(device, op, rng, len(parent["size"])), 0.25, rng)
        else:
            keys = _fresh(device, op, rng, 2 if op is Op.TRANSPOSE else rng.choice(_choices(device, "dims")))
        if number % 2 and (missing := [part for part in listed if id(part) not in pool]):
            keys |= rng.choice(missing).aim
        if found := _legal(keys, device):
            for index in (index for index, part in known.items() if _may_hold(part, found)):
                last_news = last_news if index in pool else number
                pool[index].append(found)
            wanted = _not_held(wanted, pool, found)
    if _limits(device).keys() & opt_in_keys(op):
        _vary_opt_in_keys(pool, known, wanted, device, rng)
    return pool


def _not_held(bins: _Bins, pool: Mapping[int, list[_Found]], newest: _Found) -> _Bins:
    held = {index for index, jobs in pool.items() if jobs[-1] is newest}
    return [parts for parts in bins if not held.issuperset(map(id, parts))]


def _vary_opt_in_keys(
    pool: dict[int, list[_Found]], known: Mapping[int, Bin], missing: _Bins, device: Device, rng: Random
) -> None:
    """Breeding keeps a parent's opt-in keys, and few fresh jobs have any, so legal jobs get new ones."""
    parents = [it.keys for it in pool.get(id(_ANY_JOB), ()) if not it.sample.job.dtype.is_float]
    averages = [keys for keys in parents if keys.get("pool") == "avg"]
    last_news = 0
    for number in range(_POOL_TRIES if parents else 0):
        if not missing or number > last_news + _PATIENCE:
            break
        keys = rng.choice(averages if averages and number % 4 else parents)
        keys = keys | {name: None for name in ("out_dtype", "split_k") if name in keys}
        wanted: Keys = {}
        if "requant" in _limits(device) and rng.random() < 0.5:
            wanted["requant"] = rng.choice(["float", rng.choice(keys["op"].operation.keys["requant"].usual)])
            wanted |= {"per_channel": False} if rng.random() < 0.7 else {}
        found = _legal(keys | _opt_in_keys(keys, device, rng, wanted), device)
        if found and any(_may_hold(part, found) for index, part in known.items() if index not in pool):
            last_news = number
            for index in (index for index, part in known.items() if _may_hold(part, found)):
                pool[index].append(found)
            missing = _not_held(missing, pool, found)


def _is_listed(aim: Mapping[str, Any], device: Device, op: Op) -> bool:
    return all(key in _free_keys(device, op) and it in _choices(device, key) for key, it in aim.items())


def _mixed(keys: Keys, other: Keys, share: float, rng: Random) -> Keys:
    same_rank = len(keys["size"]) == len(other["size"])
    free = {key: it for key, it in other.items() if key not in OPT_IN_KEYS}  # those only agree as they were drawn
    return keys | {key: it for key, it in free.items() if rng.random() < share and (same_rank or key not in _PER_AXIS)}


def _legal(keys: Keys, device: Device) -> _Found | None:
    try:
        job = make_job(**{key: value for key, value in without_plain_scales(keys).items() if value is not None})
        return None if refusal_of(device, job) else _Found(keys, forecast(job, device))
    except JobError:
        return None


def _fresh(device: Device, op: Op, rng: Random, dims: int) -> Keys:
    keys: Keys = {"op": op}
    for name in _free_keys(device, op):
        choices = _choices(device, name)
        if name not in (*_COUNTS, "filter", "pool") and rng.random() < 0.25:
            keys[name] = None
        elif name in _PER_AXIS:
            keys[name] = (
                [_pick(choices, rng)] * dims if rng.random() < 0.6 else [_pick(choices, rng) for _ in range(dims)]
            )
        else:
            keys[name] = _pick(choices, rng)
    if rng.random() < 0.7:  # few mixes of types and scales are legal
        keys |= {
            name: None for name in ("out_dtype", "dy_dtype", "alpha", "beta") if name in keys and rng.random() < 0.6
        }
    if keys.get("groups"):
        _fit_groups(keys, device, rng)
    if takes_same(device.limits) and "pad" in keys and rng.random() < 0.6:
        keys |= {"pad": "same", "pad_end": None}
    if not _limits(device).keys() & opt_in_keys(op):
        return keys
    # Most other bins need a plain job, but an add of integers has none.
    if op is not Op.ADD and allows(_limits(device), "requant", None) and rng.random() < 0.5:
        return keys
    return keys | _opt_in_keys(keys, device, rng, {})


def _opt_in_keys(keys: Keys, device: Device, rng: Random, wanted: Keys) -> Keys:
    """They depend on each other, so they are drawn as the tests draw them."""
    op = keys["op"]
    rand = Randomizer(np.random.default_rng(rng.getrandbits(32)), device, {OPT_IN: True, **wanted})
    try:
        dtype = DType(keys["dtype"])
        if op is Op.ADD:
            drawn = add_keys(rand, dtype)
        elif "pool" in keys:
            drawn = pool_keys(rand, op, keys["pool"], dtype)
        else:
            drawn = conv_keys(rand, op, dtype, draw_rule(rand, op, dtype))
    except (ValueError, JobError, ConstraintError):
        return {}
    return dict.fromkeys(opt_in_keys(op)) | drawn | ({"alpha": None, "beta": None} if drawn.get("requant") else {})


def _fit_groups(keys: Keys, device: Device, rng: Random) -> None:
    """Chance alone seldom gives counts that the groups divide."""
    if rng.random() < 0.3 and keys["c"] in _choices(device, "groups"):
        keys["groups"] = keys["c"]
    for name in ("c", "k"):
        step = math.lcm(keys["groups"], rng.choice([1, 1, 4]))
        near = [keys["groups"], 2 * keys["groups"], keys[name] + -keys[name] % step]
        keys[name] = rng.choice([it for it in near if it in _choices(device, name)] or [keys[name]])


def _pick(choices: Sequence[Any], rng: Random) -> Any:
    """Most bins lie at an end of a range of numbers, or among its small values."""
    if isinstance(choices[0], str):
        return rng.choice(choices)
    return rng.choice(rng.choice([choices[:1], choices[:3], choices[:8], choices, choices[-1:]]))


@cache
def _limits(device: Device) -> Limits:
    return full_limits(device.limits) or {}


@cache
def _free_keys(device: Device, op: Op) -> list[str]:
    limits = _limits(device)
    others = ("op", *opt_in_keys(Op(op)), *(["out_dtype"] if op == Op.POOL_FWD else ()))
    names = [name for name in Op(op).operation.keys if name not in others]
    keys = {"op": op} | {name: None for name in names if name in _ANY or limits.get(name) is not None}
    return [name for name in without_unlisted(limits, keys, ()) if name != "op"]


@cache
def _choices(device: Device, name: str) -> Sequence[Any]:
    """In rising order."""
    limits = _limits(device)
    if (allowed := limits.get(name)) is None:
        return [2] if name == "dims" and name not in limits else _ANY[name]
    if isinstance(allowed, range):
        return allowed if allowed.step > 0 else allowed[::-1]
    allowed = [value for value in allowed if value != "same"] or [0]
    return sorted(allowed, key=lambda value: (isinstance(value, str), value))
