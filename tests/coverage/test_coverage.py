from collections import Counter

import numpy as np
import pytest
from ucis.xml import validate_ucis_xml

from convdv import Sample
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.coverage.closure import bins_of, closure_cases
from convdv.coverage.functional import all_bins, bins_hit
from convdv.coverage.waivers import read_waivers
from convdv.flows.regress.coverage import cover_points, merge
from convdv.run.launch import simulate
from convdv_golden import make_job

BENCH = SimConfig("tiny")
DEVICE = BENCH.load_device()
BINS = tuple(all_bins(DEVICE))


def test_a_sample_hits_the_bins_that_describe_it_and_no_others():
    job = make_job(op="conv_dgrad", n=1, c=5, k=4, size=[9, 9], filter=2, stride=3, pad=1, dtype="bf16", layout="nhwc")
    outputs = {"out": np.array([1, np.nan, -0.0], np.float32)}
    hit = bins_hit(Sample(job, outputs, {"fill": 1.5, "stalled_w": 3}, {"read_DECERR"}), DEVICE)
    assert hit <= set(bins_of(DEVICE))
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


def test_closure_hits_the_bins_that_it_aims_at(tmp_path):
    assert set(BINS) <= set(bins_of(DEVICE))
    wanted = [
        "type_by_tiling/unpack_n,e5m2,several_tiles",
        "stride_by_padding/pool_bwd_avg,stride_past_filter,cropped",
        "conv_float_corners/conv_wgrad,float16,subnormal",
        "conv_split_k/conv_dgrad,parallel,e4m3",
    ]
    results = simulate(SimRequest(BENCH, closure_cases(wanted, 1, DEVICE)), tmp_path)
    assert [name in result.bins for name, result in zip(wanted, results, strict=True)] == [True] * 4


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


def test_a_waiver_needs_a_reason(tmp_path):
    (tmp_path / "w.toml").write_text('version = 1\n[[waiver]]\nmetrics = ["lines"]\nwhere = "fifo"\nreason = " "\n')
    with pytest.raises(SetupError, match="the waiver of 'fifo' has no reason"):
        read_waivers(tmp_path / "w.toml")


def test_a_waiver_is_read_as_typed_or_the_fault_is_named(tmp_path, caplog):
    def read(metrics, where='"fifo"'):
        text = f'version = 1\n[[waiver]]\nmetrics = {metrics}\nwhere = {where}\nreason = "tied off"\n'
        (tmp_path / "w.toml").write_text(text)
        return read_waivers(tmp_path / "w.toml")

    assert read('"Toggles"') == read('["toggles"]')
    assert not caplog.text
    read('["toggle"]')
    assert "the metric 'toggle' is unknown, and waives nothing; did you mean 'toggles'" in caplog.text
    with pytest.raises(SetupError, match=r"must be text, not \['fifo'\]"):
        read('["lines"]', '["fifo"]')
    with pytest.raises(SetupError, match="waiver 1: where: is no regular expression"):
        read('["lines"]', '"fifo("')
    assert read('"lines"', '"fifo"\nowner = "Ada"') == read('"lines"')
    assert "waiver 1: owner: unknown key" in caplog.text
