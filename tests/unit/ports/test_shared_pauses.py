"""One iterator of pauses, given to several streams."""

from itertools import islice

import numpy as np
import pytest

from convdv.core.clock import CLOCK_PERIOD_PS
from convdv.core.timing import Stall
from convdv.ports.stream.pauses import pauses, shared_pauses


def drawn(stall, streams, cycles=400):
    rows = []
    shared = shared_pauses(stall, np.random.default_rng(1), lambda: len(rows) * CLOCK_PERIOD_PS)
    for _ in range(cycles):
        rows.append(list(islice(shared, streams)))
    return np.array(rows)


@pytest.mark.parametrize("streams", [2, 3, 4])
@pytest.mark.parametrize("stall", [Stall(1, 1), Stall(0.99, 1), Stall(1, 2)])
def test_every_stream_both_moves_and_stalls(stall, streams):
    shares = drawn(stall, streams).reshape(4, 100, streams).mean(axis=1)
    assert ((shares > 0.2) & (shares < 0.8)).all()


@pytest.mark.parametrize("streams", [2, 3, 4])
@pytest.mark.parametrize("period", [3, 4, 64])
def test_streams_that_share_a_pace_each_keep_it_on_average(period, streams):
    free = (~drawn(Stall.steady(period), streams, 200 * period)).reshape(2, -1, streams).sum(axis=1)
    assert ((free > 60) & (free < 140)).all()


@pytest.mark.parametrize("stall", [Stall(1, 1), Stall(0.3, 5), Stall.steady(8)])
def test_one_stream_gets_the_pauses_that_stored_failures_had(stall):
    assert drawn(stall, 1)[:, 0].tolist() == list(islice(pauses(stall, np.random.default_rng(1)), 400))
