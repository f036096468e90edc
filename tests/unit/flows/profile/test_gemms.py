"""Matrix products from flags, tables, commands and logs."""

import csv

import pytest

from convdv_golden import make_job

HEAD = make_job(op="matmul", batch=2, m=16, n=24, k=8, dtype="bfloat16", w_transposed=True)
ONEDNN = (
    "onednn_verbose,v1,primitive,exec,cpu,matmul,brg_matmul:avx512,undef,"
    "src:bf16::blocked:abc::f0 wei:bf16::blocked:acb::f0 dst:f32::blocked:abc::f0,,,{},0.12"
)


@pytest.mark.parametrize(
    ("flags", "text"),
    [
        ("--operation=gemm --m=16 --n=24 --k=8 --batch_count=2 --A=bf16:row --B=bf16:column", None),
        ("--m=16 --n=24 --k=8 --batch 2 --Activation=bf16 --w_transposed=1", None),
        ("--m=24 --n=16 --k=8 --batch 2 --A=bf16:row --B=bf16:column --C=f32:column", None),
        ("", "cutlass_profiler --operation=Gemm --m=16 --n=24 --k=8 --batch_count=2 --A=bf16:t --B=bf16:n --stages=3"),
        ("", "gemm_kind,m,n,k,A,B,C,split_k_slices,batch_count\nuniversal,16,24,8,bf16:row,bf16:column,f32:row,1,2"),
        ("--A=bf16 --B=:column --batch 2", "Layer, M, N, K,\nscores, 16, 24, 8,"),
        ("", ONEDNN.format("2x16x8:2x8x24")),
    ],
)
def test_each_source_gives_the_same_job(flags, text, read):
    found = read(flags, text)
    assert (found.status, found.jobs) == (0, [HEAD]), found.err


@pytest.mark.parametrize(
    ("flags", "text", "message"),
    [
        ("--operation=gemm --h=4", None, "h: is not an argument of gemm"),
        ("--operation=conv2d --m=4", None, "m: is not an argument of conv"),
        ("--m=4 --conv_kind=dgrad", None, "a gemm has no dgrad"),
        ("--m=4 --split_k_slices=2", None, "is not split"),
        ("--m=4 --Activation=s8:nhwc", None, "row and column"),
        ("--m=4 --C=:column --bias=1", None, "by rows"),
        ("", "m,n,k\n4,,4", "n: is empty"),
        ("", "m,n,k,heads\n4,4,4,12", "'heads' could hold a size"),
        ("", ONEDNN.format("2x3x16x8:2x1x8x24"), "either the batch of the source or none"),
    ],
)
def test_what_could_be_misread_is_refused(flags, text, message, read):
    found = read(flags, text)
    assert found.status == 2
    assert message in found.err


def test_an_estimate_counts_the_work_and_its_table_reads_back(profile, read, tmp_path):
    flags = "--m=32 --n=16 --k=64 --batch_count=3 --C=s8 --shared_w=0,1 --x_transposed=1 --bias=1"
    assert profile(*flags.split(), "--estimate", "--out", "out") == 0
    with (tmp_path / "out/profile.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    assert [int(row["macs"]) for row in rows] == [3 * 32 * 16 * 64] * 2
    assert int(rows[0]["Flops"]) == 2 * 3 * 32 * 16 * 65
    assert all(int(row["cycles"]) > int(row["macs"]) / 256 for row in rows)
    jobs = read("--from out/profile.csv").jobs
    for path in tmp_path.glob("jobs/*.toml"):
        path.unlink()
    assert len(jobs) == 2
    assert jobs == read(flags).jobs
