import json

import numpy as np
import pytest

from convdv import SetupError
from convdv.core.timing import CHANNELS, BusError, BusTiming, Stall, back_pressure, random_timing, steady_pace
from convdv.ports.apb import ApbPort
from convdv.ports.behaviours import behaviours_of, in_words, timing_on, with_delays
from convdv.ports.builtin import BUSES


def test_timings_survive_json():
    rng = np.random.default_rng(0)
    paced = steady_pace("inputs", np.int64(5), rng)
    drawn = [timing_on(BUSES, random_timing(rng)) for _ in range(50)]
    for timing in [BusTiming(), back_pressure("w", rng), paced, *drawn]:
        assert BusTiming.from_dict(json.loads(json.dumps(timing.to_dict()))) == timing


def test_a_stored_timing_gains_no_behaviour():
    stored = {"r": {"chance": 0.5, "longest": 3}, "junk": True, "single_port": None, "late_writes": False}
    timing = timing_on(BUSES, BusTiming.from_dict(stored))
    assert (timing.r, timing.behaviours) == (Stall(0.5, 3, shortest=1), ())


def test_each_behaviour_is_drawn_has_words_and_a_budget():
    rng = np.random.default_rng(0)
    timings = [timing_on(BUSES, random_timing(rng)) for _ in range(200)]
    assert {timing.behaviour("single_port") for timing in timings} == {False, "reads", "writes"}
    for name in behaviours_of(BUSES):
        values = [value for timing in timings if (value := timing.behaviour(name))]
        assert 20 < len(values) < 120
        alone = BusTiming(**{name: values[0]})
        assert name not in in_words(BUSES, alone)[name]
        is_free = name in ("overlapping_writes", "posted_writes", "shared_bus", *behaviours_of([ApbPort]))
        assert with_delays(BUSES, alone).slowdown > 1 or is_free


def test_a_device_gets_only_the_behaviours_of_its_buses_that_it_has_not_waived():
    timing = BusTiming(late_writes=True, shared_apb=True, back_to_back_apb=True)
    assert timing_on([ApbPort], timing, waived=["shared_apb"]) == BusTiming(back_to_back_apb=True)


@pytest.mark.parametrize("name", ["aw_waits_for_w", "w_waits_for_aw", "slow_responses"])
def test_a_handshake_that_a_device_cannot_bear_can_be_waived(name):
    assert any(name in bus.checks for bus in BUSES)
    assert timing_on(BUSES, BusTiming(**{name: True}), waived=[name]) == BusTiming()


@pytest.mark.parametrize(
    ("timing", "cause"),
    [(BusTiming(late_write=True), "did you mean 'late_writes'"), (BusTiming(single_port="both"), "reads, writes")],
)
def test_a_behaviour_that_no_bus_has_is_refused(timing, cause):
    with pytest.raises(SetupError, match=cause):
        timing_on(BUSES, timing)


def test_the_behaviours_take_nothing_from_the_generator():
    rng, plain = np.random.default_rng(0), np.random.default_rng(0)
    back_pressure("w", rng)
    plain.uniform(), plain.integers(200, 600)
    assert rng.bit_generator.state == plain.bit_generator.state


def test_random_timings_vary_and_are_mostly_mild():
    rng = np.random.default_rng(0)
    timings = [random_timing(rng) for _ in range(500)]
    for channel in CHANNELS:
        means = [getattr(timing, channel).mean for timing in timings]
        assert min(means) == 0 < np.median(means) < 0.3 < 1 < max(means) < 2.1
    assert {timing.min_latency for timing in timings} >= {1, 32}
    assert min(timing.slowdown for timing in timings) >= BusTiming().slowdown == 1


@pytest.mark.parametrize("channel", CHANNELS)
def test_back_pressure_stalls_one_channel_for_long(channel):
    timing = back_pressure(channel, np.random.default_rng(0))
    assert [name for name in CHANNELS if getattr(timing, name).chance] == [channel]
    assert 200 <= getattr(timing, channel).longest < timing.longest_wait


@pytest.mark.parametrize("side", ["inputs", "outputs"])
@pytest.mark.parametrize("period", [2, 3, 64])
def test_a_steady_pace_has_its_period_and_a_budget(side, period):
    timing = steady_pace(side, period, np.random.default_rng(0))
    slow, prompt = (timing.r, timing.w) if side == "inputs" else (timing.w, timing.r)
    assert (slow.period, slow.mean, prompt) == (period, period - 1, Stall())
    assert timing.pace == period <= min(timing.slowdown, timing.longest_wait)


def test_only_certain_runs_of_one_length_are_steady():
    assert BusTiming(r=Stall(0.9, 4, 4), w=Stall(1, 4, 3)).pace == BusTiming().pace == 1


@pytest.mark.parametrize(
    "make",
    [
        lambda: Stall(1.5, 1),
        lambda: Stall(0.5, 0),
        lambda: Stall(0.5, 3, 0),
        lambda: Stall(0.5, 3, 4),
        lambda: Stall.steady(1),
        lambda: steady_pace("both", 4, np.random.default_rng(0)),
        lambda: BusTiming(min_latency=0),
        lambda: BusTiming(min_latency=33),
        lambda: BusTiming(in_flight=0),
        lambda: BusError("read", -1),
        lambda: BusError("read", 0, "OKAY"),
        lambda: back_pressure("x", np.random.default_rng(0)),
    ],
)
def test_settings_that_the_harness_cannot_hold_are_refused(make):
    with pytest.raises(ValueError, match="not"):
        make()
