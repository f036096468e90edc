"""Proposes simpler versions of a case."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from convdv.core.cases import Arrays, Case, Conditions
from convdv.core.timing import CHANNELS, BusTiming, Stall
from convdv.device.limits import CHANNEL_KEYS
from convdv_golden import Job, JobError, job_keys, make_job, random_inputs

from .own_inputs import with_legal_arrays

_SIZES = ("n", "c", "k", "size")
_CAPS = (1, 2, 3, 4, 5, 8, 9, 17, 33)
_OF_REQUANT = ("requant", "out_dtype", "per_channel", *CHANNEL_KEYS, "out_zero", "overflow", "clamp")
_OF_AVERAGE = ("x_scale", "out_scale")
# Keys that only make sense, or only leave a result unsaturated, together.
_TOGETHER = (
    _OF_AVERAGE,
    ("a_scale", "b_scale"),
    ("a_zero", "b_zero", "out_zero"),
    ("left_shift", "a_multiplier", "a_shift", "b_multiplier", "b_shift", "multiplier", "shift"),
)
Keys = dict[str, Any]


def complexity(case: Case) -> tuple[int, ...]:
    """Every proposal has less of this than the case that it comes from, so minimising ends."""
    job, conditions = case.job, case.conditions
    outputs, inputs = math.prod(job.result.shape), sum(math.prod(spec.shape) for spec in job.operands)
    options = len(job_keys(job)) + sum(job.stride) + sum(job.dilation) + sum(job.pad) + job.split_k + job.groups
    usual = BusTiming().to_dict()
    bus = sum(value != usual.get(name) for name, value in conditions.timing.to_dict().items())
    varied = sum(bool((values != 1).any()) for values in case.inputs.values())
    return (
        outputs,
        inputs,
        options,
        bus + bool(conditions.scenario) + (conditions.alignment != Conditions().alignment),
        varied,
    )


def simpler_cases(case: Case) -> list[Case]:
    """The simplest come first, so the first that fails is a long step."""
    proposals = [*_with_other_conditions(case), *_with_other_data(case)]
    for job in dict.fromkeys([*_jobs(case.job), *_with_one_scale(case)]):
        conditions = replace(case.conditions, addresses={})
        proposals += [Case(case.name, job, inputs, conditions=conditions) for inputs in _cut_inputs(job, case)]
    proposals = [with_legal_arrays(proposal, case) for proposal in proposals]
    ranked = [(complexity(proposal), index) for index, proposal in enumerate(proposals)]
    limit = complexity(case)
    return [proposals[index] for rank, index in sorted(ranked) if rank < limit]


def _jobs(job: Job) -> Iterator[Job]:
    keys = job_keys(job)
    needed = [name for name in keys if job.operation.needs(name) or (job.is_add and name == "requant")]
    bare = {name: 1 if name == "stride" else keys[name] for name in needed}
    proposals = [bare, *_fewer_options(keys, needed), *_smaller_sizes(keys, job.groups)]
    for base in (keys, bare):
        for cap in _CAPS:
            small = _capped(base, _SIZES, cap, base.get("groups", 1))
            proposals += [small, _capped(small, ("filter", "stride", "dilation"), 1, 1) | _unpadded(job)]
    for proposal in proposals:
        try:
            yield make_job(**proposal)
        except JobError:
            continue


def _with_one_scale(case: Case) -> Iterator[Job]:
    """The first or the last channel's, for all."""
    if case.job.per_channel and case.job.op.is_built_in:
        for at in (0, -1):
            scale = {name: case.inputs[name][at].item() for name in CHANNEL_KEYS if name in case.job.plain.inputs}
            yield make_job(**job_keys(case.job) | scale | {"per_channel": False})


def _unpadded(job: Job) -> Keys:
    return {name: 0 for name in ("pad", "pad_end") if name in job.operation.keys}


def _capped(keys: Keys, names: tuple[str, ...], cap: int, groups: int) -> Keys:
    def capped(name: str, value: Any) -> Any:
        if isinstance(value, list):
            return [min(entry, cap) for entry in value]
        return min(value, cap * groups if name in ("c", "k") else cap)

    return {name: capped(name, value) if name in names else value for name, value in keys.items()}


def _fewer_options(keys: Keys, needed: list[str]) -> Iterator[Keys]:
    for name in sorted(keys.keys() - {*needed}):
        yield {other: value for other, value in keys.items() if other != name}
    if "requant" in keys:
        yield {name: value for name, value in keys.items() if name not in (*_OF_REQUANT, *_OF_AVERAGE)}
        yield from ({name: value for name, value in keys.items() if name not in some} for some in _TOGETHER)
    if (groups := keys.get("groups", 1)) > 1:
        for fewer in {1, 2, groups // 2, groups - 1}:
            yield keys | {"groups": fewer, "c": keys["c"] // groups * fewer, "k": keys["k"] // groups * fewer}
    if len(keys["size"]) == 3:
        yield {
            name: value[1:] if isinstance(value, list) and name != "clamp" else value for name, value in keys.items()
        }


def _smaller_sizes(keys: Keys, groups: int) -> Iterator[Keys]:
    def smaller(value: int) -> set[int]:
        return {0, 1, value // 4, value // 2, value * 3 // 4, value * 7 // 8, value - 1}

    for name, value in keys.items():
        if name in ("n", "c", "k", "split_k"):
            unit = groups if name in ("c", "k") else 1
            yield from (keys | {name: less * unit} for less in smaller(value // unit))
        elif isinstance(value, list) and name != "clamp":
            for axis, entry in enumerate(value):
                yield from (keys | {name: [*value[:axis], less, *value[axis + 1 :]]} for less in smaller(entry))
    for axis, (size, taps) in enumerate(zip(keys["size"], keys.get("filter", ()), strict=False)):
        if min(size, taps) > 1:  # a window that fills the input can only shrink together with it
            cut = min(size, taps) // 2
            yield keys | {
                name: [n - cut * (at == axis) for at, n in enumerate(keys[name])] for name in ("size", "filter")
            }


def _cut_inputs(job: Job, case: Case) -> Iterator[Arrays]:
    """The old values from each tensor's start, and from its end, since one of them may be what it takes."""
    fresh = random_inputs(job, np.random.default_rng(0))
    for from_end in (False, True)[: 1 + (job.result.shape != case.job.result.shape)]:
        inputs = dict(fresh)
        for name, spec in job.inputs.items():
            old = case.inputs.get(name)
            if (
                old is None
                or (name in job.operation.constrained and not (job.per_channel and name in CHANNEL_KEYS))
                or spec.dtype != case.job.inputs[name].dtype
                or old.ndim != len(spec.shape)
            ):
                continue
            shared = [min(sizes) for sizes in zip(old.shape, spec.shape, strict=True)]
            part = tuple(slice(-size, None) if from_end else slice(size) for size in shared)
            inputs[name] = fresh[name].copy()
            inputs[name][part] = old[part]
        yield inputs


def _with_other_conditions(case: Case) -> Iterator[Case]:
    conditions, timing = case.conditions, case.conditions.timing
    timings = [BusTiming(), *(replace(BusTiming(), **{channel: getattr(timing, channel)}) for channel in CHANNELS)]
    timings += [replace(timing, **{channel: Stall()}) for channel in CHANNELS]  # type: ignore[arg-type]
    for simpler in timings:
        yield replace(case, conditions=replace(conditions, timing=simpler))
    yield replace(case, conditions=replace(conditions, scenario=None))
    yield replace(case, conditions=replace(conditions, alignment=Conditions().alignment, addresses={}))


def _with_other_data(case: Case) -> Iterator[Case]:
    for name, values in case.inputs.items():
        if name not in case.job.operation.constrained:
            yield replace(case, inputs={**case.inputs, name: np.ones_like(values)}, expect={})
