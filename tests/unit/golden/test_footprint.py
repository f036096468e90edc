"""What the model costs those who use it: memory, and imports."""

import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import convdv_golden as golden
from convdv_golden import DATA_STYLES, compute, make_job
from convdv_golden.jobs import stimulus
from convdv_golden.numbers import blocks
from convdv_golden.ops.conv import bounds, pieces, results
from unit.golden.strategies import CONVS, any_job, assert_same, inputs_of, seeded, styles

SCRATCH_BYTES = 12 << 20
WIDE = {"n": 1, "size": [256, 256], "filter": 1, "stride": 1}
LARGE = {
    "int8 fprop": {"op": "conv_fprop", "c": 1, "k": 128, "dtype": "int8", "out_dtype": "int8", "bias": True, **WIDE},
    "fp16 dgrad": {"op": "conv_dgrad", "c": 32, "k": 1, "dtype": "fp16", "beta": 1, **WIDE},
    "fp16 wgrad": {"op": "conv_wgrad", "c": 1024, "k": 2048, "dtype": "fp16", **WIDE, "size": [1, 1]},
    "int8 average": {"op": "pool_fwd", "pool": "avg", "c": 48, "dtype": "int8", **WIDE},
    "max backward": {"op": "pool_bwd", "pool": "max", "c": 24, "dtype": "e5m2", **WIDE},
    "transpose": {"op": "transpose", "n": 1, "c": 64, "size": [256, 256], "dtype": "int8", "alpha": 0.5, "beta": 1},
}


def measured(function, *arguments):
    """Return its result, and the most memory that it held."""
    tracemalloc.start()
    try:
        return function(*arguments), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def size_of(*tensors):
    return sum(array.nbytes for arrays in tensors for array in arrays.values())


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        *({"op": op, "c": 16, "k": 16, "size": [200, 200], "filter": 7, "dtype": "int8"} for op in CONVS),
        *({"op": op, "c": 8, "k": 4, "size": [128, 128], "filter": 9, "dtype": "fp32"} for op in CONVS),
        *({"op": op, "c": 1, "k": 1, "size": [2, 2], "filter": 255, "pad": 254, "dtype": "fp32"} for op in CONVS),
        {"op": "pool_fwd", "pool": "max", "c": 8, "size": [262, 262], "filter": 255, "stride": 1, "dtype": "int8"},
        {"op": "pool_bwd", "pool": "avg", "c": 32, "size": [96, 96], "filter": 9, "stride": 1, "dtype": "bf16"},
    ],
    ids=lambda keys: "-".join(str(keys[name]) for name in ("op", "dtype", "filter")),
)
def test_peak_memory_is_a_small_multiple_of_the_tensors(keys):
    job = make_job(n=1, **keys)
    inputs = inputs_of(job)
    results, peak = measured(compute, job, inputs)
    assert peak < 3 * size_of(inputs, results) + SCRATCH_BYTES


@pytest.mark.slow
@pytest.mark.parametrize("name", LARGE)
def test_a_large_result_and_its_bound_are_worked_out_in_blocks(name):
    job = make_job(**LARGE[name])
    inputs = inputs_of(job)
    results, peak = measured(compute, job, inputs)
    assert peak < 1.5 * size_of(inputs, results) + SCRATCH_BYTES
    allowed, peak = measured(golden.error_bound, job, inputs)
    assert peak < 2 * allowed.nbytes + size_of(inputs) + SCRATCH_BYTES


@pytest.mark.parametrize("style", DATA_STYLES)
def test_random_inputs_are_drawn_in_blocks(style):
    job = make_job(**LARGE["int8 fprop"] | {"k": 32, "beta": 1})
    inputs, peak = measured(inputs_of, job, style)
    assert peak < 3 * size_of(inputs) + (2 << 20)


def test_loading_packing_and_comparing_need_little_beside_the_tensors(tmp_path):
    job = make_job(op="transpose", n=1, c=32, size=[256, 256], dtype="e5m2")
    x = inputs_of(job)["x"]
    spec = job.inputs["x"]
    scratch = 4 << 20
    golden.save_job(tmp_path / "a.toml", job, {"x": x.astype(np.float64)})
    assert measured(golden.load_job, tmp_path / "a.toml")[1] < 3.25 * x.nbytes + scratch
    memory = np.zeros(spec.nbytes, np.uint8)
    other = x + 1
    assert measured(golden.pack, x, spec, memory)[1] < spec.nbytes + scratch
    assert measured(golden.unpack, memory, spec)[1] < x.nbytes + spec.nbytes + scratch
    assert measured(golden.error_norms, x, other)[1] < scratch
    assert measured(golden.mismatches, x, other)[1] < x.size + scratch / 4
    assert measured(golden.outside_bound, x, other, x)[1] < x.size + scratch
    assert measured(golden.ulp_distance, x, other, spec.dtype)[1] < 8 * x.size + scratch


@seeded(150)
@given(any_job, styles, st.sampled_from([2, 6, 20]))
def test_the_size_of_a_block_changes_no_bit(job, style, volume):
    def everything():
        inputs = inputs_of(job, style)
        return [*inputs.values(), *compute(job, inputs).values(), golden.error_bound(job, inputs)]

    whole = everything()
    with pytest.MonkeyPatch.context() as patch:
        for module in (blocks, stimulus):
            patch.setattr(module, "BLOCK_ELEMENTS", volume)
        for module in (results, bounds):
            patch.setattr(module, "_PIECE_ELEMENTS", volume)
        patch.setattr(pieces, "_FEWEST_LINES", 1)
        for expected, actual in zip(whole, everything(), strict=True):
            assert_same(expected, actual)


def test_norms_take_in_every_block():
    expected = np.full(4 * blocks.BLOCK_ELEMENTS, 2, np.float32)
    actual = expected.copy()
    total = 2 * expected.size
    actual[[0, -1]] = 6, 5
    norms = golden.ErrorNorms(total, total + 7, 5, 2.5, 4, 2, 5 / (2 * total) ** 0.5)
    assert golden.error_norms(expected, actual) == norms
    actual[0] = np.nan
    assert golden.error_norms(expected, actual).l2_abs == np.inf


def test_the_model_imports_nothing_of_the_bench():
    code = "import sys, convdv_golden; print(*sys.modules)"
    listing = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True, timeout=60)
    modules = listing.stdout.split()
    assert "convdv_golden" in modules
    assert not {"convdv", "cocotb", "pyuvm", "rattler"} & set(modules)
