"""Whatever a device declares, smoke's jobs stay within it and reach all of it."""

import os
from itertools import combinations
from random import Random

import pytest

from convdv import MemoryMappedDevice
from convdv.coverage.declared import declared_bins, declared_hits
from convdv.device.base import refusal_of
from convdv.device.limits import unused_keys
from convdv.stimulus.layers import layer_names
from devices import cases, device_with, nightly, slow, smoke_cases
from unit.stimulus.random_limits import PER_AXIS, SIZE_KEYS, blind_job, random_limits, values_on

SETS_OF_LIMITS = int(os.environ.get("LIMIT_SETS", "10"))
SEEDS = [3, *map(slow, (0, 1, 2)), *map(nightly, range(4, SETS_OF_LIMITS))]
BESIDE_POWERS = sorted({2**power + offset for power in range(11) for offset in (-1, 0, 1)})
ORDINARY = {"op": ["conv_fprop"], "dtype": ["int8"], "n": range(1, 5), "c": range(1, 257), "k": range(1, 257)}
ORDINARY |= {"size": range(1, 129), "filter": range(1, 12), "stride": range(1, 5), "pad": range(6), "bias": None}
ORDINARY |= {"dilation": [1, 2], "groups": None, "relu": None}


def drawn(seed):
    limits = random_limits(Random(seed))
    device = device_with(limits, MemoryMappedDevice)
    return limits, device, [case for run in smoke_cases(device, seed).values() for case in run]


def value(job, key, axis):
    return getattr(job, key)[axis] if key in PER_AXIS else getattr(job, key)


def combinations_in(job, devices, strength):
    """Return a job's combinations of the keys that have a few values. A window counts where it is square."""
    limit = next(device.limits for device in devices if not refusal_of(device, job))
    keys = [key for key, values in limit.items() if isinstance(values, list) and key not in ("op", "c", "k", "size")]
    values = {key: len(job.size) if key == "dims" else getattr(job, key) for key in keys if key not in unused_keys(job)}
    distinct = {key: set(held) if key in PER_AXIS else {held} for key, held in values.items()}
    settings = sorted((key, *held) for key, held in distinct.items() if len(held) == 1)
    return {(job.op, *some) for some in combinations(settings, strength)}


def all_combinations(jobs, limits, strength):
    devices = [device_with(limit) for limit in limits]
    return {some for job in jobs for some in combinations_in(job, devices, strength)}


def blind_combinations(device, limits, strength):
    rng = Random(0)
    jobs = filter(None, (blind_job(device, limit, rng) for limit in limits for _ in range(300)))
    return all_combinations(jobs, limits, strength)


@pytest.mark.parametrize("seed", SEEDS)
def test_smoke_keeps_its_promises(seed):
    limits, device, smoke = drawn(seed)
    jobs = [case.job for case in smoke]
    rng = Random(0)
    assert [refusal for case in smoke if (refusal := refusal_of(device, case.job, case.inputs))] == []

    missed = []
    for limit in limits:
        own = [job for job in jobs if job.op in limit["op"]]
        for key in (key for key in SIZE_KEYS if key in limit):
            for axis in (-2, -1) if key in PER_AXIS else (0,):
                allowed = values_on(limit, key, axis)
                seen = {value(job, key, axis) for job in own}
                wanted = [[mark] for mark in (*BESIDE_POWERS, allowed[0], allowed[-1]) if mark in allowed]
                wanted += [[size for size in allowed if 2**bits <= size < 2 ** (bits + 1)] for bits in range(10)]
                for values in (values for values in wanted if values and seen.isdisjoint(values)):
                    if any(blind_job(device, limit, rng, (key, axis, rng.choice(values))) for _ in range(100)):
                        missed.append((limit["op"], key, axis, values))
    assert missed == []

    pairs = all_combinations(jobs, limits, 2)
    assert blind_combinations(device, limits, 2) - pairs == set()
    assert declared_bins(device).keys() - {name for job in jobs for name in declared_hits(job, device)} == set()


@pytest.mark.parametrize("seed", range(4))
def test_nightly_has_every_triple(seed):
    limits = random_limits(Random(seed))
    device = device_with(limits)
    jobs = [case.job for test in ("every_pair", "every_triple") for case in cases(test, device)]
    triples = all_combinations(jobs, limits, 3)
    assert blind_combinations(device, limits, 3) - triples == set()


@pytest.fixture(scope="module")
def ordinary():
    return [case for run in smoke_cases(device_with(ORDINARY)).values() for case in run]


def test_about_a_third_of_the_jobs_are_usual_layers_of_every_kind(ordinary):
    layers = [case.job for case in ordinary if layer_names(case.job)]
    assert 0.28 < len(layers) / len(ordinary) < 0.5
    names = {name for job in layers for name in layer_names(job)}
    assert names >= {"3x3", "1x1", "stem", "patches", "fully_connected", "long_1d", "depthwise_3x3"}
    plain = [job for job in layers if "3x3" in layer_names(job)]
    assert {job.pad for job in plain} == {(0, 0), (1, 1)}
    assert len({(job.bias, job.relu) for job in plain}) == 4
    assert {job.size[1] % 2 for job in plain} == {0, 1}
    assert any(job.c % 16 == 0 and job.k % 8 == 0 for job in plain)


def test_smoke_has_steady_paces_down_to_one_beat_in_64(ordinary):
    timings = [case.conditions.timing for case in ordinary]
    assert {4, 16, 32, 64} <= {timing.r.period for timing in timings} & {timing.w.period for timing in timings}


@pytest.mark.slow
def test_every_value_of_a_range_comes():
    limits = {"op": ["pool_fwd"], "dtype": ["int8"], "n": [1], "c": range(1, 131), "size": range(1, 65)}
    device = device_with(limits | {"filter": [1], "stride": [1], "pool": ["max"]})
    jobs = [case.job for case in cases("pool_max", device, 2000)]
    assert {size for job in jobs for size in job.size} == set(range(1, 65))
    assert len({job.c for job in jobs}) > 110
