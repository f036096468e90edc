"""Lanes, beats and the words in which they reach the simulator."""

import numpy as np
import pytest

from convdv import pack, unpack
from convdv.ports.stream.beats import from_words, to_words


@pytest.mark.parametrize("bits", [1, 4, 7, 31, 32, 33, 63, 64])
@pytest.mark.parametrize("lanes", [1, 2, 9])
@pytest.mark.parametrize("signed", [False, True])
def test_lanes_go_into_beats_and_back(bits, lanes, signed):
    low, kind = (-(1 << bits - 1), np.int64) if signed else (0, np.uint64)
    values = np.random.default_rng(bits).integers(low, low + (1 << bits), (5, lanes), kind)
    values[0], values[1] = low, low + (1 << bits) - 1
    beats = pack(values, bits)
    assert beats.tolist() == [sum(v % (1 << bits) << bits * i for i, v in enumerate(row)) for row in values.tolist()]
    assert from_words(to_words(beats, bits * lanes, "port")).tolist() == beats.tolist()
    assert unpack(beats, bits, lanes, signed).tolist() == values.tolist()


def test_scalars_and_negative_values_fill_their_port():
    assert to_words(-1, 70, "port").tolist() == [[2**32 - 1, 2**32 - 1, 63]]
    assert to_words(np.int8(-2), 12, "port").tolist() == [[0xFFE]]
    assert to_words(True, 1, "port").tolist() == [[1]]
    assert pack([-1, 2**64 - 1], 64) == 2**128 - 1
    assert to_words([], 70, "port").shape == (0, 3)


@pytest.mark.parametrize(
    ("lanes", "bits", "message"),
    [([16], 4, "16 does not fit"), ([-9], 4, "-9 does not fit"), ([0.5], 4, "takes integers"), ([0], 65, "1 to 64")],
)
def test_what_does_not_fit_is_refused(lanes, bits, message):
    with pytest.raises(ValueError, match=message):
        pack(lanes, bits)
