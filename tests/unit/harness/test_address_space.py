from itertools import pairwise

import numpy as np
import pytest

from convdv.core.errors import SetupError
from convdv.harness.memory.address_picker import SPACE, allocate, span_of
from convdv.harness.memory.address_space import AddressSpace

GIB = 1 << 30
SIZES = {"x": 1001, "w": 64, "y": 70_000, "empty": 0}


def assert_apart(spans):
    edges = [(0, 0), *sorted(spans), (SPACE, SPACE)]
    assert all(low[1] <= high[0] for low, high in pairwise(edges))


@pytest.mark.parametrize("alignment", [4, 64, 4096])
def test_tensors_are_aligned_and_clear_of_those_still_held(alignment):
    space = AddressSpace()
    space.lay_out({"kept": 5000}, 0, pinned={"kept": 0})
    kept = space.view("kept").copy()
    for seed in range(200):
        addresses = space.lay_out(SIZES, seed, alignment=alignment)
        assert all(address % alignment == 0 for address in addresses.values())
        assert {name: space.view(name).size for name in SIZES} == SIZES
        assert all(region.data.size == region.span[1] - region.span[0] for region in space.regions.values())
        assert_apart(region.span for region in space.regions.values())
        space.release(keep=["kept"])
    assert np.array_equal(space.view("kept"), kept)


def test_addresses_seek_out_the_edges():
    addresses = [AddressSpace().lay_out({"x": 100}, seed)["x"] for seed in range(2000)]
    assert {0, SPACE - 100} <= set(addresses)
    assert {address % 64 for address in addresses} == set(range(0, 64, 4))
    assert {(address ^ (address + 99)).bit_length() - 1 for address in addresses} >= set(range(12, 32))


@pytest.mark.parametrize("sizes", [[3 * GIB], [GIB] * 3, [3 * GIB // 2] * 2, [2 * GIB, GIB - 20, 9, 11]])
def test_three_gibibytes_always_fit(sizes):
    named = {str(number): size for number, size in enumerate(sizes)}
    for seed in range(100):
        addresses = allocate(named, [], 4, np.random.default_rng(seed))
        assert_apart(span_of(addresses[name], size) for name, size in named.items())


def test_old_bytes_depend_on_seed_and_name_alone():
    def old(name, seed, **pinned):
        space = AddressSpace()
        space.lay_out({"x": 99, "y": 99}, seed, pinned)
        return space.view(name).tobytes()

    assert old("x", 1) == old("x", 1, x=60) == old("x", 1, x=SPACE - 100)
    assert len({old("x", 1), old("x", 2), old("y", 1)}) == 3


@pytest.mark.parametrize(
    ("sizes", "options", "words"),
    [
        ({"x": 3 * GIB + 1}, {}, "the limit is"),
        ({"x": 8}, {"pinned": {"x": SPACE - 4}}, "does not fit"),
        ({"x": 8, "y": 8}, {"pinned": {"x": 0, "y": 4}}, "overlaps x"),
        ({"x": 8, "y": 5 * GIB // 2}, {"pinned": {"x": 2 * GIB}}, "no room"),
        ({"x": 8}, {"alignment": 12}, "power of two"),
    ],
)
def test_what_cannot_be_laid_out_is_refused(sizes, options, words):
    space = AddressSpace()
    with pytest.raises(SetupError, match=words):
        space.lay_out(sizes, 0, **options)
    assert not space.regions


def test_permissions_cover_exactly_the_marked_bytes():
    space = AddressSpace()
    space.lay_out({"y": 4}, 0, {"y": 68})
    assert list(space.written_at("y")) == [-1] * 4
    space.allow_writes("y", np.array([True, False, True, True]))
    shadow = space.regions["y"].shadow
    assert list(np.flatnonzero(shadow)) == [4, 6, 7]
    shadow[6] = 2
    space.forbid_writes()
    assert not space.regions["y"].writable
    assert list(space.written_at("y")) == [-1, -1, 0, -1]
    with pytest.raises(ValueError, match="mask"):
        space.allow_writes("y", np.ones(1, bool))


def test_addresses_are_described_from_the_nearest_tensor():
    space = AddressSpace()
    space.lay_out({"x": 20, "y": 20}, 0, {"x": 128, "y": 192})
    assert [space.describe(address) for address in (140, 191, 214, GIB)] == [
        "byte 12 of x",
        "1 byte before the start of y",
        "3 bytes past the end of y",
        "far from every tensor",
    ]
