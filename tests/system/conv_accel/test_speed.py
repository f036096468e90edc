"""Holds `default` to its targets. Cycle counts are exact, so one run says it all."""

import pytest

from system.conv_accel.jobs import run_jobs

pytestmark = pytest.mark.slow

BUS_BYTES = 16
MACS_A_CYCLE = 256
INT8 = {"op": "conv_fprop", "n": 1, "dtype": "int8", "out_dtype": "int8", "layout": "nchw_vect_c"}
SCALED = INT8 | {"alpha": 2**-10}
QUANTISED = INT8 | {"x_zero": 5, "w_zero": -3, "bias": True, "requant": "double", "per_channel": True}

# With the most cycles that each may take.
REAL_LAYERS = {
    "3x3": (SCALED | {"c": 128, "k": 128, "size": [28, 28], "filter": 3, "pad": 1}, 502_000),
    "1x1": (SCALED | {"c": 64, "k": 256, "size": [56, 56], "filter": 1}, 251_000),
    "1x1_nchw": (SCALED | {"c": 256, "k": 64, "size": [56, 56], "filter": 1, "layout": "nchw"}, 287_000),
    "first_layer": (
        SCALED | {"c": 3, "k": 64, "size": [224, 224], "filter": 7, "stride": 2, "pad": 3, "layout": "nchw"},
        512_000,
    ),
    # 75% and 40% of the limit that reading x once sets.
    "pack": (
        {"op": "transpose", "n": 8, "c": 64, "size": [56, 56], "dtype": "int8"},
        8 * 64 * 56 * 56 / BUS_BYTES / 0.75,
    ),
    "max_pool": (
        {"op": "pool_fwd", "pool": "max", "n": 1, "c": 64, "size": [112, 112], "filter": 3, "stride": 2, "pad": 1}
        | {"dtype": "bfloat16", "layout": "nc32hw32"},
        64 * 112 * 112 * 2 / BUS_BYTES / 0.4,
    ),
}
POINTWISE_SHAPES = {
    f"{c}_to_{k}": {"c": c, "k": k, "size": [size, size], "filter": 1, "layout": "nhwc"}
    for c, k, size in [(16, 96, 28), (32, 640, 8), (256, 32, 14)]
}
STRIDED_DGRAD = {"op": "conv_dgrad", "n": 1, "c": 16, "k": 32, "size": [16, 16], "dtype": "int8"}
STRIDED_DGRAD |= {"filter": 4, "stride": 2, "pad": 1}
CHANGING_COUNTS = {"op": "pool_bwd", "pool": "avg", "n": 145, "c": 1, "size": [8, 8], "dtype": "bf16"}
CHANGING_COUNTS |= {"filter": [1, 4], "stride": 1, "dilation": [1, 2], "pad": [0, 3], "count_pad": False}
REQUANTISED = {"op": "matmul", "dtype": "int8", "requant": "double", "per_channel": True, "bias": True}
PRODUCTS = {
    "cube": REQUANTISED | {"m": 256, "n": 256, "k": 256},
    "scores": REQUANTISED | {"m": 128, "n": 128, "k": 64},
    "scores_of_transposed_keys": REQUANTISED | {"m": 128, "n": 128, "k": 64, "w_transposed": True},
    "values": REQUANTISED | {"m": 128, "n": 64, "k": 128},
    "values_with_one_scale": REQUANTISED | {"m": 128, "n": 64, "k": 128, "per_channel": False, "shift": 10},
}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    jobs = {name: keys for name, (keys, _) in REAL_LAYERS.items()}
    jobs |= {"strided_dgrad": STRIDED_DGRAD, "changing_counts": CHANGING_COUNTS} | PRODUCTS
    for name, shape in POINTWISE_SHAPES.items():
        jobs[f"scaled_{name}"] = SCALED | shape
        jobs[f"quantised_{name}"] = QUANTISED | shape
    return run_jobs(jobs, tmp_path_factory.mktemp("speed"))


@pytest.mark.parametrize("name", REAL_LAYERS)
def test_a_real_layer_passes_within_its_cycles(name, runs):
    _, most_cycles = REAL_LAYERS[name]
    assert runs[name].cycles <= most_cycles


@pytest.mark.parametrize("name", PRODUCTS)
def test_a_matrix_product_keeps_the_array_85_percent_busy(name, runs):
    assert runs[name].job.macs / (runs[name].cycles * MACS_A_CYCLE) >= 0.85


def test_strided_dgrad_spends_no_step_on_the_taps_that_the_stride_skips(runs):
    run = runs["strided_dgrad"]
    assert run.steps == run.job.macs / MACS_A_CYCLE


def test_an_average_whose_count_changes_at_every_step_is_slow_and_not_hung(runs):
    run = runs["changing_counts"]
    assert run.cycles > 20 * run.steps


@pytest.mark.parametrize("shape", POINTWISE_SHAPES)
def test_a_quantised_layer_takes_at_most_3_percent_longer(shape, runs):
    assert runs[f"quantised_{shape}"].cycles <= 1.03 * runs[f"scaled_{shape}"].cycles
