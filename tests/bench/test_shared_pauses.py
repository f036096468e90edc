"""One iterator of pauses, given to several streams."""

from itertools import islice

import numpy as np
import pytest

from convdv.agents.bus_models import pauses
from convdv.agents.stream.shared_pauses import shared_pauses
from convdv.core.timing import Stall
from convdv.hdl import CLOCK_PERIOD_PS


def drawn(stall, streams):
    rows = []
    shared = shared_pauses(stall, np.random.default_rng(1), lambda: len(rows) * CLOCK_PERIOD_PS)
    for _ in range(400):
        rows.append(list(islice(shared, streams)))
    return np.array(rows)


@pytest.mark.parametrize("streams", [2, 3, 4])
@pytest.mark.parametrize("stall", [Stall(1, 1), Stall(0.99, 1), Stall(1, 2)])
def test_every_stream_both_moves_and_stalls(stall, streams):
    shares = drawn(stall, streams).reshape(4, 100, streams).mean(axis=1)
    assert ((shares > 0.2) & (shares < 0.8)).all()


@pytest.mark.parametrize("stall", [Stall(1, 1), Stall(0.3, 5)])
def test_one_stream_gets_the_pauses_that_stored_failures_had(stall):
    assert drawn(stall, 1)[:, 0].tolist() == list(islice(pauses(stall, np.random.default_rng(1)), 400))
