"""What each source means, seen through the job files that `--emit` writes."""

import numpy as np
import pytest

from convdv_golden import compute, load_job, make_job, random_inputs, save_job


def has(job, **fields):
    assert {name: getattr(job, name) for name in fields} == fields


@pytest.mark.parametrize(
    ("name", "count", "macs"),
    [("resnet50", 53, 4_087_136_256), ("mobilenet_v1", 27, 567_716_352), ("mobilenet_v2", 52, 299_494_272)],
)
def test_networks(read, name, count, macs):
    jobs = read(f"--network {name}").jobs
    assert (len(jobs), sum(job.macs for job in jobs)) == (count, macs)
    has(jobs[0], op="conv_fprop", n=1, c=3, dtype="int8", out_dtype="int8", layout="nchw_vect_c")


def test_a_network_takes_a_direction_a_batch_and_a_choice_of_layers(read):
    jobs = read("--network mobilenet_v1 --only *_dw --skip block1_* --conv_kind=wgrad --batch 3").jobs
    assert len(jobs) == 12
    has(jobs[0], op="conv_wgrad", n=3, groups=64, out_dtype="int32", alpha=1)


@pytest.mark.parametrize("layer", ["block13_dw", "block13_pw"])
def test_int8_results_spread_over_their_range(read, layer):
    (job,) = read(f"--network mobilenet_v1 --only {layer}").jobs
    out = compute(job, random_inputs(job, np.random.default_rng(0)))["out"]
    assert 16 < out.std() < 64


def test_flags_span_a_product_in_order(read):
    jobs = read("--operation=Conv2d --Activation=s8:nhwc --Output=s8 --alpha=1 --h=8:24:8 --c=16,32").jobs
    assert [(job.c, job.size[0]) for job in jobs] == [(c, h) for c in (16, 32) for h in (8, 16, 24)]
    has(jobs[0], k=64, filter=(3, 3), pad=(1, 1), filter_layout="nhwc", out_dtype="int8", alpha=1)


def test_tensors_are_named_by_their_place_in_the_forward_pass(read):
    (job,) = read("--conv_kind=dgrad --Activation=f16:nchw --Filter=fe4m3 --Output=fe5m2:nhwc --d=4 --p=9").jobs
    has(job, dtype="e4m3", dy_dtype="e5m2", out_dtype="float16", layout="nhwc", out_layout="nchw", out_size=(4, 9, 14))


def test_random_values(read):
    jobs = read("--c=rand:10:40:9:8").jobs
    assert len(jobs) == 9
    assert {job.c for job in jobs} <= {16, 24, 32, 40}


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("", "give --network"),
        ("--h=1:99999999999", "--h: has 99,999,999,999 values"),
        ("--h=1:999 --w=1:999", "998,001 problems"),
        ("--h=8:4", "do not lead from 8 to 4"),
        ("--h=8:16:0", "steps of 0"),
        ("--h=", "lacks a value"),
        ("--alpha=nan", "finite"),
        ("--Activation=s4", "--Activation: type: must be one of"),
        ("--Activation=s8 --Filter=f16", "one type"),
        ("--operation=conv2d --d=4", "conv2d has no depth"),
        ("--network resnet50 --n=4", "--batch"),
        ("--network resnet50 --skip first", "matches no"),
        ("--from absent", "absent: cannot be read"),
    ],
)
def test_wrong_flags(read, flags, says):
    status, jobs, err = read(flags)
    assert (status, jobs) == (2, [])
    assert says in err


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        ("ic4oc6ih9kh3", {"n": 2, "size": (9, 9), "pad": (0, 0), "out_size": (7, 7)}),
        ('mb1_g2ic4oc6_iw10ow5kw3sw2_n"a#b*3" # why', {"size": (1, 10), "pad": (0, 0), "pad_end": (0, 1)}),
        ("ic4oc6id9od9kd3dd1", {"size": (9, 9, 9), "dilation": (2, 2, 2), "pad": (2, 2, 2)}),
        ("ic4oc6ih12oh3kh3ph1iw5kw1", {"pad": (1, 0), "pad_end": (-8, 0), "out_size": (3, 5)}),
        ("ic4ih6kh2sh2", {"op": "pool_fwd", "pool": "max", "out_size": (3, 3)}),
    ],
)
def test_benchdnn(read, line, fields):
    status, (job,), _ = read(text=f"# shapes\n\n{line}\n")
    assert status == 0
    has(job, **fields)


@pytest.mark.parametrize(
    ("command", "fields"),
    [
        ("convfp16 -F 2 -u 2 -y 5 > log", {"op": "conv_dgrad", "n": 100, "stride": (2, 1), "out_dtype": "float16"}),
        ("convint8 -F 4 \\\n -n 3", {"op": "conv_wgrad", "n": 3, "out_dtype": "int32"}),
        ("conv -F 0 --forw 1 --conv_stride_d 0 -b 1 -O nhwc", {"bias": True, "layout": "nchw", "out_layout": "nhwc"}),
        ("conv -F 1 -_ 3 -! 6 -@ 2 -# 2", {"size": (6, 32, 32), "filter": (2, 3, 3), "stride": (2, 1, 1)}),
        (
            "conv -m trans -F 1 -c 6 -k 4 -H 5 -W 5 -u 2 -p 1 -Y 1 -I NHWC",
            {"op": "conv_dgrad", "c": 4, "k": 6, "size": (10, 7), "out_size": (5, 5), "layout": "nhwc"},
        ),
        ("pool -F 2 -v 2 -m avg", {"op": "pool_bwd", "stride": (2, 1), "count_pad": False}),
        ("poolfp16 -F 1 --input 2x3x4x5,60x1x15x3 -m avg_in", {"size": (4, 5), "layout": "nhwc", "count_pad": True}),
    ],
)
def test_miopen(read, command, fields):
    status, (job,), _ = read(
        text=f"Building MIOpenDriver now\nstats: name, n, c, k\n[0] ./bin/MIOpenDriver {command}\n"
    )
    assert status == 0
    has(job, **fields)


def test_each_direction_of_a_command_is_a_problem(read):
    assert [job.op for job in read(text="MIOpenDriver conv -b 1").jobs] == ["conv_fprop", "conv_dgrad", "conv_wgrad"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("n,h,w,c,k,alpha\n2,5,6,1200,8,0.5\n", "utf-8"),
        ('Layers\r\n\r\nN, H, W, C, K, Alpha,\r\n2.0,5,6,"1,200",8,0.5,\r\n,,,,,,\r\n', "utf-8-sig"),
        ("sep=;\nname;n;h;w;c;k;alpha\nGröße;2,00;5;6;1200;8;0,5", "cp1252"),
        ("n\th\tw\tc\tk\talpha\r2\t5\t6\t1200\t8\t5E-01\r", "utf-16"),
    ],
)
def test_a_spreadsheets_csv_reads_like_a_clean_one(read, text, encoding):
    status, (job,), _ = read("--Activation=bf16", text, encoding)
    assert status == 0
    has(job, n=2, size=(5, 6), c=1200, k=8, alpha=0.5, pad=(1, 1), dtype="bfloat16")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_and_numbers_survive_the_encodings_that_spreadsheets_write(read, encoding):
    (job,) = read("--only Größe", "name;h;w;c;k\r\nGröße;5;6;1\u00a0200;8\r\nother;5;6;7;8", encoding).jobs
    assert job.c == 1200


def test_text_with_no_mark_of_its_encoding_is_refused_with_the_way_out(read):
    status, jobs, err = read(text="h,w,c,k\n4,4,4,4", encoding="utf-16-le")
    assert (status, jobs) == (2, [])
    assert "UTF-16 with a BOM" in err


def test_shapes_alone_need_an_operation(read):
    assert "--operation=transpose" in read(text="n,c,h,w\n2,3,4,5").err
    has(read("--operation=transpose", "n,c,h,w\n2,3,4,5").jobs[0], op="transpose", c=3, size=(4, 5))


def test_a_misspelt_column_is_not_left_to_a_default(read):
    status, jobs, err = read(text="h,w,c,k,padding\n4,4,4,4,0")
    assert (status, jobs) == (2, [])
    assert "list:1: unknown column 'padding'" in err


# Each has a good line before and after the third.
SHAPES = "#\nic4oc4ih4kh1\n{}\nic4oc4ih5kh1"
LOG = "\nMIOpenDriver conv -F 1\nMIOpenDriver {}\nMIOpenDriver pool -F 1"
SHEET = "name,h,w,c,k\na,4,4,4,4\n{}\nb,5,5,5,5"


@pytest.mark.parametrize(
    ("around", "line", "says"),
    [
        (SHAPES, "ic4oc4ih4", "kh is missing"),
        (SHAPES, "ic4oc4ih4kh1xy2", "at 'xy2'"),
        (SHAPES, "--match=res.* ic4oc4ih4kh1", "is an option"),
        (SHAPES, "g3ic4oc4ih4kh1", "must divide"),
        (SHAPES, "ic4ih4kh2ph2", "only padding"),
        (LOG, "bnorm -n 4", "not 'bnorm'"),
        (LOG, "conv --pad_hh 1", "did you mean '--pad_h'"),
        (LOG, "conv -n", "-n lacks its value"),
        (LOG, "conv -z same", "--pad_mode"),
        (LOG, "conv -m trans -H 2 -y 1 -p 1", "output is empty"),
        (LOG, "pool --input 1x2x4x4,64x32x8x1", "strides"),
        (SHEET, "c,4,,4,4", "w: is empty"),
        (SHEET, "c,4,4,1.000,4", "decimals or thousands"),
        (SHEET, "c,4,4,4,4,4", "has 6 cells"),
        (SHEET, '"c,4,4,4,4', "quote"),
        (SHEET, "Total,4,4,4,4", "totals"),
    ],
)
def test_a_bad_line_is_reported_and_the_rest_are_read(read, around, line, says):
    status, jobs, err = read(text=around.format(line))
    assert (status, len(jobs)) == (2, 2)
    assert "error: list:3: " in err
    assert says in err


def test_job_files_keep_their_tensors(read, tmp_path):
    job = make_job(op="transpose", n=1, c=3, size=[2, 2], dtype="int8")
    inputs = random_inputs(job, np.random.default_rng(5))
    save_job("own/a.toml", job, inputs | {"expect": compute(job, inputs)["out"]})
    assert "tensors have a batch of 1" in read("--from own --batch 2").err
    assert read("--from own").status == 0
    copy = load_job(tmp_path / "jobs/001-a.toml")
    assert np.array_equal(copy.inputs["x"], inputs["x"])
    assert "out" in copy.expect
