"""Closure's jobs hit their bins on the RTL."""

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.coverage.closure import closure_cases
from convdv.run.launch import simulate

WANTED = [
    "type_by_tiling/unpack_n,e5m2,several_tiles",
    "stride_by_padding/pool_bwd_avg,stride_past_filter,cropped",
    "conv_float_corners/conv_wgrad,float16,subnormal",
    "conv_split_k/conv_dgrad,parallel,e4m3",
]


def test_closure_hits_the_bins_that_it_aims_at(tmp_path):
    tiny = SimConfig("tiny")
    results = simulate(SimRequest(tiny, closure_cases(WANTED, 1, tiny.load_device()), counts_bins=True), tmp_path)
    assert [name for name, result in zip(WANTED, results, strict=True) if name not in result.bins] == []
