"""Samples hit the bins that describe them, and the counts of several runs merge."""

from collections import Counter

import numpy as np
import pytest
from ucis.xml import validate_ucis_xml

from convdv import Sample
from convdv.config.sim_config import SimConfig
from convdv.coverage.closure import bins_of
from convdv.coverage.functional import all_bins, bins_hit
from convdv.flows.regress.coverage import cover_points, merge
from convdv_golden import make_job

BENCH = SimConfig("tiny")
DEVICE = BENCH.load_device()
BINS = tuple(all_bins(DEVICE))


def hit_by_a_sample():
    job = make_job(op="conv_dgrad", n=1, c=5, k=4, size=[9, 9], filter=2, stride=3, pad=1, dtype="bf16", layout="nhwc")
    outputs = {"out": np.array([1, np.nan, -0.0], np.float32)}
    return bins_hit(Sample(job, outputs, {"fill": 1.5, "stalled_w": 3}, {"read_DECERR"}), DEVICE)


def test_a_sample_hits_the_bins_that_describe_it_and_no_others():
    hit = hit_by_a_sample()
    assert {name for name in hit if name.startswith(("type", "stride", "tail", "conv_float", "bus", "scenarios"))} == {
        "type_by_layout/conv_dgrad,bfloat16,nhwc",
        "type_by_tiling/conv_dgrad,bfloat16,several_tiles",
        "stride_by_padding/conv_dgrad,stride_past_filter,even_padding",
        "tail_by_layout/conv_dgrad,nhwc,tail",
        "conv_float_corners/conv_dgrad,float32,nan",
        "conv_float_corners/conv_dgrad,float32,negative_zero",
        "bus_stalls/conv_dgrad,w_stalled",
        "scenarios/conv_dgrad,read_DECERR",
    }


@pytest.mark.slow
def test_every_bin_of_the_model_is_within_reach_of_conv_accel():
    assert set(BINS) <= set(bins_of(DEVICE))
    assert hit_by_a_sample() <= set(bins_of(DEVICE))


def coverage_file(path, **counts):
    def key(name):
        page = {"l": "line", "b": "branch", "t": "toggle", "u": "user"}[name[0]]
        label = "fills_up" if page == "user" else name
        fields = {
            "f": "src/fifo.sv",
            "l": 20 + int(name[1]),
            "page": f"v_{page}/fifo",
            "o": label,
            "h": f"top.u_{name}",
        }
        return "".join(f"\x01{field}\x02{value}" for field, value in fields.items())

    path.write_text("# SystemC::Coverage-3\n" + "".join(f"C '{key(name)}' {n}\n" for name, n in counts.items()))
    return path


@pytest.mark.slow
def test_runs_merge_into_raw_counts_and_export(tmp_path, monkeypatch):
    waivers = tmp_path / "waivers.toml"
    waivers.write_text('version = 1\n[[waiver]]\nmetrics = ["toggles"]\nwhere = "u_t[12]"\nreason = "tied off"\n')
    monkeypatch.setattr(type(DEVICE), "waivers", waivers)
    files = [
        coverage_file(tmp_path / "a.dat", l1=1, l2=0, l3=0, b4=0, t1=0, t2=5, t3=0, u1=0, u2=1),
        coverage_file(tmp_path / "b.dat", l1=2, l2=7, l3=0, b4=0, t1=0, t2=0, t3=0, u1=0, u2=0),
    ]
    coverage = merge(Counter(BINS[:3] * 2), {BENCH: files}, DEVICE)
    assert [tuple(metric) for metric in coverage.metrics] == [
        ("functional", len(bins_of(DEVICE)), 3, 0),
        ("assertion covers", 2, 1, 0),
        ("lines", 3, 2, 0),
        ("branches", 1, 0, 0),
        ("toggles", 3, 1, 1),
    ]
    assert coverage.points["fills_up"].hit == 1
    assert set(coverage.points) <= set(cover_points(DEVICE))
    assert [hole.waiver for hole in coverage.holes if hole.metric == "toggles"] == ["tied off", None]
    assert coverage.missing_bins == list(bins_of(DEVICE)[3:])

    coverage.export(tmp_path, passed=True)
    assert validate_ucis_xml(str(tmp_path / "functional.xml"))
    assert (tmp_path / "functional.xml").read_text().count('coverageCount="2"') == 3
    lcov = (tmp_path / "code.info").read_text()
    assert f"SF:{DEVICE.rtl}/common/fifo.sv\nDA:21,3\nDA:22,7\nDA:23,0\n" in lcov
