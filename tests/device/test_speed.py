"""Cycle counts are exact, so these hold the device to its targets."""

import pytest

from commands import convdv, entries
from convdv_golden import make_job, save_job

INT8 = {"op": "conv_fprop", "n": 1, "dtype": "int8", "out_dtype": "int8", "alpha": 2**-10, "layout": "nchw_vect_c"}
TARGETS = {
    "3x3": (INT8 | {"c": 128, "k": 128, "size": [28, 28], "filter": 3, "pad": 1}, 502_000),
    "1x1": (INT8 | {"c": 64, "k": 256, "size": [56, 56], "filter": 1}, 251_000),
    "1x1_nchw": (INT8 | {"c": 256, "k": 64, "size": [56, 56], "filter": 1, "layout": "nchw"}, 287_000),
    "first_layer": (
        INT8 | {"c": 3, "k": 64, "size": [224, 224], "filter": 7, "stride": 2, "pad": 3, "layout": "nchw"},
        512_000,
    ),
    # 75% and 40% of the limit that reading x once at 16 bytes a cycle sets.
    "pack": ({"op": "transpose", "n": 8, "c": 64, "size": [56, 56], "dtype": "int8"}, 8 * 64 * 56 * 56 / 16 / 0.75),
    "max_pool": (
        {"op": "pool_fwd", "pool": "max", "n": 1, "c": 64, "size": [112, 112], "filter": 3, "stride": 2, "pad": 1}
        | {"dtype": "bfloat16", "layout": "nc32hw32"},
        64 * 112 * 112 * 2 / 16 / 0.4,
    ),
}


@pytest.mark.parametrize("name", TARGETS)
def test_a_real_layer_passes_within_its_cycles(name, tmp_path):
    keys, most_cycles = TARGETS[name]
    save_job(tmp_path / "job.toml", make_job(**keys))
    assert convdv("run", tmp_path / "job.toml", "--out", tmp_path / "out").status == 0
    assert entries(tmp_path / "out")[0]["cycles"] <= most_cycles


def test_strided_dgrad_spends_no_step_on_the_taps_that_the_stride_skips(tmp_path):
    job = make_job(op="conv_dgrad", n=1, c=16, k=32, size=[16, 16], filter=4, stride=2, pad=1, dtype="int8")
    save_job(tmp_path / "job.toml", job)
    assert convdv("run", tmp_path / "job.toml", "--out", tmp_path / "out").status == 0
    assert entries(tmp_path / "out")[0]["stepping"] == job.macs / 256


def test_an_average_whose_count_changes_at_every_step_is_slow_and_not_hung(tmp_path):
    window = {"filter": [1, 4], "stride": 1, "dilation": [1, 2], "pad": [0, 3], "count_pad": False}
    save_job(
        tmp_path / "job.toml", make_job(op="pool_bwd", pool="avg", n=145, c=1, size=[8, 8], dtype="bf16", **window)
    )
    assert convdv("run", tmp_path / "job.toml", "--out", tmp_path / "out", "--no-debug").status == 0
    assert entries(tmp_path / "out")[0]["cycles"] > 20 * entries(tmp_path / "out")[0]["stepping"]


@pytest.mark.parametrize(("c", "k", "size"), [(16, 96, 28), (32, 640, 8), (256, 32, 14)])
def test_a_quantised_layer_takes_at_most_3_percent_longer(c, k, size, tmp_path):
    plain = INT8 | {"c": c, "k": k, "size": [size, size], "filter": 1, "layout": "nhwc"}
    quantised = {"x_zero": 5, "w_zero": -3, "bias": True, "requant": "double", "per_channel": True}
    save_job(tmp_path / "plain.toml", make_job(**plain))
    save_job(
        tmp_path / "quantised.toml", make_job(**{key: plain[key] for key in plain.keys() - {"alpha"}}, **quantised)
    )
    assert convdv("run", *sorted(tmp_path.glob("*.toml")), "--out", tmp_path / "out").status == 0
    first, second = (entry["cycles"] for entry in entries(tmp_path / "out"))
    assert second <= 1.03 * first
