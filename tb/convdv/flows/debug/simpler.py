"""Proposes simpler versions of a case. The steps that suit only one operation come from `convdv.ops`."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from convdv.core.cases import Arrays, Case, Conditions
from convdv.core.timing import CHANNELS, BusTiming, Stall
from convdv.device.limits import CHANNEL_KEYS
from convdv.stimulus.draws import Array
from convdv.stimulus.operation import Keys, support_of
from convdv_golden import Job, JobError, TensorSpec, edit_job, job_keys, make_job, random_inputs

from .own_inputs import with_legal_arrays

_CAPS = (1, 2, 3, 4, 5, 8, 9, 17, 33)  # to which all sizes are lowered at once
_WINDOW_KEYS = ("filter", "stride", "dilation")
_PAD_KEYS = ("pad", "pad_end")


class Complexity(NamedTuple):
    """Ranks a case. An earlier field outweighs all later ones."""

    outputs: int
    inputs: int
    options: int
    conditions: int  # the number of conditions that differ from the usual ones
    varied_inputs: int  # arrays that are not all ones


def complexity(case: Case) -> Complexity:
    """Return a case's rank. Every proposal has a lower one than the case that it comes from, so minimising ends."""
    return Complexity(*map(sum, zip(*map(_own_complexity, case.members), strict=True)))


def _own_complexity(case: Case) -> Complexity:
    job = case.job
    conditions = case.conditions
    usual_timing = BusTiming().to_dict()
    unusual = [value != usual_timing.get(name) for name, value in conditions.timing.to_dict().items()]
    unusual += [bool(conditions.scenario), bool(conditions.distance), conditions.alignment != Conditions().alignment]
    return Complexity(
        outputs=math.prod(job.result.shape),
        inputs=sum(math.prod(spec.shape) for spec in job.operands),
        options=len(job_keys(job)) + support_of(job.op).complexity(job),
        conditions=sum(unusual),
        varied_inputs=sum(bool((values != 1).any()) for values in case.inputs.values()),
    )


def simpler_cases(case: Case) -> list[Case]:
    """Return the cases to try in this one's place. The simplest come first, so the first that fails is a long step."""
    proposals = [*_with_other_conditions(case), *_with_other_data(case)]
    conditions = replace(case.conditions, addresses={})
    for job in dict.fromkeys([*_simpler_jobs(case.job), *_with_one_scale(case)]):
        proposals += [Case(case.name, job, inputs, conditions=conditions) for inputs in cut_inputs(job, case)]
    legal = [with_legal_arrays(proposal, case) for proposal in proposals]
    legal += _with_simpler_partners(case)
    ranked = sorted((complexity(proposal), index) for index, proposal in enumerate(legal))
    own_rank = complexity(case)
    return [legal[index] for rank, index in ranked if rank < own_rank]


def _with_simpler_partners(case: Case) -> Iterator[Case]:
    """Yield the case without each partner, and with each in a simpler form. It keeps one, since it needs an overlap."""
    for side in ("ahead", "behind"):
        partners: tuple[Case, ...] = getattr(case.conditions, side)
        for place, partner in enumerate(partners):
            in_its_place: list[tuple[Case, ...]] = [(simpler,) for simpler in simpler_cases(partner)]
            if len(case.conditions.partners) > 1:
                in_its_place.append(())
            for others in in_its_place:
                yield case.under(**{side: (*partners[:place], *others, *partners[place + 1 :])})


def _simpler_jobs(job: Job) -> Iterator[Job]:
    """Yield valid jobs that each have one option less or one size smaller."""
    support = support_of(job.op)
    keys = job_keys(job.plain)
    # A device's own option may have the name of another operation's size, so these are kept apart.
    options = {name: value for name, value in job_keys(job).items() if name not in keys}
    essential = [name for name in support.essential_keys(job) if name in keys]
    bare = {name: 1 if name == "stride" else value for name, value in keys.items() if name in essential}
    with_the_same_options = [
        *support.fewer_options(keys),
        *_without_depth(keys),
        *_with_one_smaller_size(keys, job),
        *support.smaller_shapes(keys),
        *_with_all_sizes_capped(keys, job, lambda name: support.size_step(job, name)),
    ]
    proposals = [
        bare,
        *_without_one_key(keys | options, essential),
        *(proposal | options for proposal in with_the_same_options),
        *_with_all_sizes_capped(bare, job, lambda name: 1),
    ]
    for proposal in proposals:
        try:
            yield make_job(job.additions, **proposal)
        except JobError:
            continue


def _with_one_scale(case: Case) -> Iterator[Job]:
    """Yield a job that has scales by channel with one scale for all: its first channel's, and then its last's."""
    job = case.job
    names = [name for name in CHANNEL_KEYS if name in job.plain.inputs]
    if names and job.op.is_built_in:
        for channel in (0, -1):
            yield edit_job(job, per_channel=False, **{name: case.inputs[name][channel].item() for name in names})


def _is_per_axis(name: str, value: object) -> bool:
    return isinstance(value, list) and name != "clamp"


def _without_one_key(keys: Keys, essential: Sequence[str]) -> Iterator[Keys]:
    for dropped in sorted(keys.keys() - set(essential)):
        yield {name: value for name, value in keys.items() if name != dropped}


def _without_depth(keys: Keys) -> Iterator[Keys]:
    if len(keys.get("size", ())) == 3:
        yield {name: value[1:] if _is_per_axis(name, value) else value for name, value in keys.items()}


def _with_one_smaller_size(keys: Keys, job: Job) -> Iterator[Keys]:
    support = support_of(job.op)
    for name, value in keys.items():
        if _is_per_axis(name, value):
            for axis, extent in enumerate(value):
                yield from (keys | {name: [*value[:axis], less, *value[axis + 1 :]]} for less in _smaller(extent))
        elif name in (*support.counts, "split_k"):
            step = support.size_step(job, name)
            yield from (keys | {name: less * step} for less in _smaller(value // step))


def _smaller(value: int) -> set[int]:
    return {0, 1, value // 4, value // 2, value * 3 // 4, value * 7 // 8, value - 1}


def _with_all_sizes_capped(keys: Keys, job: Job, step_of: Callable[[str], int]) -> Iterator[Keys]:
    """Yield the job with all sizes at most each cap, with its own window and then with one of a single tap."""
    sizes = [name for name in (*support_of(job.op).counts, "size") if name in keys]
    single_tap = {name: _capped(keys[name], 1) for name in _WINDOW_KEYS if name in keys}
    single_tap |= {name: 0 for name in _PAD_KEYS if name in job.operation.keys}
    for cap in _CAPS:
        small = keys | {name: _capped(keys[name], cap * step_of(name)) for name in sizes}
        yield small
        yield small | single_tap


def _capped(value: int | list[int], cap: int) -> int | list[int]:
    return [min(extent, cap) for extent in value] if isinstance(value, list) else min(value, cap)


def cut_inputs(job: Job, case: Case) -> Iterator[Arrays]:
    """Yield the old values from each tensor's start, and from its end, since one of them may be what it takes."""
    fresh = random_inputs(job, np.random.default_rng(0))
    kept = [name for name, spec in job.inputs.items() if _can_keep_values(name, spec, job, case)]
    yield fresh | {name: _overlaid(fresh[name], case.inputs[name], from_end=False) for name in kept}
    if job.result.shape != case.job.result.shape:
        yield fresh | {name: _overlaid(fresh[name], case.inputs[name], from_end=True) for name in kept}


def _can_keep_values(name: str, spec: TensorSpec, job: Job, case: Case) -> bool:
    """Return whether the values of one of the case's inputs are still legal in a simpler job."""
    if name not in case.inputs:
        return False
    is_channel_scale = name in CHANNEL_KEYS and job.op.is_built_in
    if name in job.operation.constrained and not is_channel_scale:
        return False
    return spec.dtype == case.job.inputs[name].dtype and case.inputs[name].ndim == len(spec.shape)


def _overlaid(fresh: Array, old: Array, from_end: bool) -> Array:
    """Return fresh values, with the old ones in the corner that both shapes have."""
    shared = map(min, old.shape, fresh.shape)
    corner = tuple(slice(-size, None) if from_end else slice(size) for size in shared)
    values = fresh.copy()
    values[corner] = old[corner]
    return values


def _with_other_conditions(case: Case) -> Iterator[Case]:
    """Yield the case with fewer stalls, and with each other condition at its default."""
    conditions = case.conditions
    timing = conditions.timing
    timings = [BusTiming()]
    timings += [replace(BusTiming(), **{channel: getattr(timing, channel)}) for channel in CHANNELS]
    timings += [replace(timing, **{channel: Stall()}) for channel in CHANNELS]  # type: ignore[arg-type]
    for simpler in timings:
        yield replace(case, conditions=replace(conditions, timing=simpler))
    yield replace(case, conditions=replace(conditions, scenario=None))
    yield case.under(distance=0)
    yield replace(case, conditions=replace(conditions, alignment=Conditions().alignment, addresses={}))


def _with_other_data(case: Case) -> Iterator[Case]:
    """Yield the case with each input all ones in turn."""
    for name, values in case.inputs.items():
        if name not in case.job.operation.constrained:
            yield replace(case, inputs={**case.inputs, name: np.ones_like(values)}, expect={})
