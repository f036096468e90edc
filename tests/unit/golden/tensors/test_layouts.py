"""Where each layout puts a tensor's elements in memory."""

import numpy as np
import pytest
from hypothesis import given

from convdv_golden import DType, Layout, Role, TensorSpec, byte_roles, element_offset, encode, pack, unpack
from unit.golden.strategies import any_job, assert_same, inputs_of, seeded


def spec_of(layout, dtype="int8", shape=(2, 37, 3, 5), halo=(0, 0), is_filter=False):
    return TensorSpec("x", shape, ("n", "c", "h", "w"), DType(dtype), Layout(layout), halo, is_filter)


@pytest.mark.parametrize(
    ("spec", "offset", "nbytes"),
    [
        (spec_of("nchw"), 555 + 34 * 15 + 2 * 5 + 3, 1110),
        (spec_of("nhwc", "float16"), 2 * (555 + 13 * 37 + 34), 2220),
        (spec_of("nchw_vect_c"), 600 + 8 * 60 + 13 * 4 + 2, 1200),
        (spec_of("nchw_vect_c", "bfloat16"), 2 * (570 + 17 * 30 + 13 * 2 + 0), 2280),
        (spec_of("nchw_vect_c", "int32"), 4 * (555 + 34 * 15 + 13), 4440),
        (spec_of("nc32hw32"), 960 + 480 + 13 * 32 + 2, 1920),
        (spec_of("nc64hw64"), 960 + 13 * 64 + 34, 1920),
        (spec_of("nc32hw32", is_filter=True), 960 + 13 * 64 + 32 + 2, 1920),
        (spec_of("nc64hw64", is_filter=True), 13 * 128 + 64 + 34, 1920),
        (spec_of("nchw_vect_c", is_filter=True), 600 + 8 * 60 + 13 * 4 + 2, 1200),
        (spec_of("nhwc", halo=(1, 2)), 45 * 37 + (3 * 9 + 5) * 37 + 34, 3330),
    ],
)
def test_the_offset_of_one_element(spec, offset, nbytes):
    assert (element_offset(spec, (1, 34, 2, 3)), spec.nbytes) == (offset, nbytes)


def test_roles_of_halos_and_unused_lanes():
    roles = byte_roles(spec_of("nchw_vect_c", "float16", shape=(1, 1, 1, 1), halo=(0, 1)))
    assert roles.tolist() == [Role.HALO] * 4 + [Role.ELEMENT] * 2 + [Role.UNUSED_LANE] * 2 + [Role.HALO] * 4


@seeded(60)
@given(any_job)
def test_packing_writes_each_element_at_its_offset_and_nothing_else(job):
    for name, values in inputs_of(job, "special").items():
        spec = job.inputs[name]
        memory = np.full(spec.nbytes + 4, 0xA5, np.uint8)[4:]
        pack(values, spec, memory)
        assert_same(values, unpack(memory, spec))
        is_element = byte_roles(spec) == Role.ELEMENT
        assert is_element.sum() == values.size * spec.dtype.size
        assert (memory[~is_element] == 0xA5).all()
        bits = encode(values, spec.dtype)
        for index in list(np.ndindex(spec.shape))[::-7][:20]:
            start = element_offset(spec, index)
            assert int.from_bytes(memory[start : start + spec.dtype.size].tobytes(), "little") == bits[index]


def test_wrong_sizes_are_refused():
    spec = spec_of("nchw")
    with pytest.raises(ValueError, match="needs 1110"):
        unpack(np.zeros(1111, np.uint8), spec)
    with pytest.raises(ValueError, match="has shape"):
        pack(np.zeros(1110, np.int8), spec, np.zeros(1110, np.uint8))
    with pytest.raises(IndexError, match="outside x"):
        element_offset(spec, (0, 37, 0, 0))
