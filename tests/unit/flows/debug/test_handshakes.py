"""Valids are paired with their readies by name."""

import pytest

from convdv.flows.debug.handshakes import pairs_among


@pytest.mark.parametrize(
    ("names", "pairs"),
    [
        ("u.a_valid u.b_ready u.a_ready v.a_ready", {"u.a_valid": "u.a_ready"}),
        ("i_vld o_rdy", {"i_vld": "o_rdy"}),
        ("valid_i ready_o valid_o ready_i", {"valid_i": "ready_o", "valid_o": "ready_i"}),
        ("push_i ready_o valid_o pop_i", {"valid_o": "pop_i"}),
        ("tile_valid_i tile_take_o", {"tile_valid_i": "tile_take_o"}),
        ("valid pop ready", {"valid": "ready"}),
        ("valid_o ready_o", {}),
    ],
)
def test_a_valid_gets_the_ready_of_its_own_side(names, pairs):
    assert {handshake.valid: handshake.ready for handshake in pairs_among(names.split())} == pairs
