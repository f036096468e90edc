"""Lists as other tools write them are read rightly, and what could be misread is refused."""

import gzip
from pathlib import Path

import pytest

CONV = "MIOpenDriver conv -n 3 -c 6 -H 10 -W 10 -k 2 -F 1"
SHAPE = "mb3_ic6oc2_ih10oh5kh3sh2dh0ph1_iw7ow7kw1sw1dw0pw0"
PROFILER_FLAGS = "--operation=Conv2d --Activation=f16:nhwc --Output=f16 --accumulator-type=f32 --h=9 --stride::h=2"
TOPOLOGY = "Layer name, IFMAP Height, IFMAP Width, Filter Height, Filter Width, Channels, Num Filter, Strides,\n"
GROWN = {"op": "conv_dgrad", "c": 2, "k": 6, "size": (15, 15), "out_size": (5, 5), "pad_end": (0, 0)}


def verbose(primitive, direction, tensors, rest):
    return f"onednn_verbose,v1,primitive,exec,cpu,{primitive},jit:avx2,{direction},{tensors},{rest},0.25\n"


def fields_of(jobs, wanted):
    return [{name: getattr(job, name) for name in fields} for job, fields in zip(jobs, wanted, strict=True)]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (f"{CONV} -M 1 --tuning_policy 4 --init_output_nan 1 -g 0", [{"groups": 1, "n": 3}]),
        ("MIOpenDriver pool -F 1 -W 2x3x6x7,NHWC", [{"size": (6, 7), "layout": "nhwc"}]),
        ("MIOpen(HIP): Command [Pooling_logging_cmd] MIOpenDriver pool -F 0", [{"op": "pool_bwd"}]),
        ("MIOpenDriver pool -F 0", [{"op": "pool_fwd"}, {"op": "pool_bwd"}]),
        ("MIOpenDriver conv -F 4 -I NHWC", [{"op": "conv_wgrad", "layout": "nhwc"}]),
        (f"{CONV}\n  -u 2\n\n--pad_w 1\n- done", [{"stride": (2, 1), "pad": (0, 1)}]),
        ("./bin/MIOpenDriver\nconv -F 1 -n 7\nsrun -n 4 train", [{"n": 7}]),
        ('ic6oc2ih5kh3sh3n"deconv_up:a"', [GROWN]),
        ("ic6oc2ih5oh15kh3sh3", [GROWN]),
        ("--deconv\nic6oc2ih5kh3sh3\n--conv ic6oc2ih5kh3", [GROWN, {"op": "conv_fprop", "c": 6}]),
        ("--deconv ic6oc2ih5oh10kh3sh2ph1", [{"size": (10, 10), "out_size": (5, 5), "pad": (1, 1)}]),
        ("ic3ih7oh5kh2ph0dh1dw1", [{"size": (7, 7), "dilation": (2, 2)}]),
        (
            "--mb=5 --dt=bf16 --dir=BWD_D, \\\n  FWD_B\nic6oc2ih5kh3\n--reset ic6oc2ih5kh3",
            [{"op": "conv_dgrad", "n": 5}, {"bias": True, "dtype": "bfloat16"}, {"n": 2, "dtype": "int8"}],
        ),
        (
            verbose("reorder", "undef", "src:f32::blocked:abcd::f0", ",,1x2x3x4")
            + verbose(
                "convolution",
                "forward_inference",
                "src:s8::blocked:acdb::f0 wei:s8:a:blocked:Acdb8a::f0 bia:f32::blocked:a::f0 dst:s8::blocked:acdb::f0",
                f"attr-post-ops:eltwise_relu ,alg:convolution_direct,{SHAPE}",
            ),
            [{"n": 3, "out_size": (5, 7), "layout": "nhwc", "out_dtype": "int8", "bias": True, "relu": True}],
        ),
        (
            verbose("convolution", "backward_weights", "src_bf16::blocked:abcd:f0", f",,{SHAPE}").replace(
                ",exec,", ",create:cache_miss,"
            )
            + verbose("deconvolution", "forward_training", "src_f16::blocked:abcd:f0", ",,mb1_ic6oc2_ih5oh15kh3sh3ph0")
            + verbose(
                "pooling", "backward_data", "src_f32::blocked:abcd:f0", ",alg:pooling_avg_exclude_padding,ic2ih4kh2"
            ),
            [GROWN | {"dtype": "float16"}, {"op": "pool_bwd", "pool": "avg", "count_pad": False}],
        ),
        (
            f"$ cutlass_profiler {PROFILER_FLAGS} \\\n --c=8,16 --verification-providers=host",
            [{"c": 8, "stride": (2, 1), "out_dtype": "float16"}, {"c": 16, "layout": "nhwc"}],
        ),
        ("cutlass_profiler --h=4,5\nCSV Results:\nh,w,c,k\n4,4,4,4", [{"k": 4}]),
        (
            TOPOLOGY + "a, 11, 7, 5, 3, 6, 2, 2,\nb_DP, 8, 8, 3, 3, 6, 1, 1,\n",
            [{"filter": (5, 3), "out_size": (4, 3), "k": 2}, {"groups": 6, "k": 6, "pad": (0, 0)}],
        ),
        ("step\n" * 500 + "h,w,c,k\n5,6,7,8\nAll done, in 3 s", [{"size": (5, 6)}]),
        ("h,w,c,k\n5,6,7,8\nSecond part\nc;k;h;w\n7;8;5;6", [{"size": (5, 6), "c": 7}] * 2),
        ("w,h,c_in,c_out,kernel_w,kernel_h\n9,8,2,6,1,5", [{"c": 2, "k": 6, "filter": (5, 1)}]),
        ("h,w,c,k\n8E+00,1.10E+01,4,4", [{"size": (8, 11)}]),
        ("h,w,c,k,Filter\n4,4,64,64,s8:c64rsk64", [{"filter_layout": "nc64hw64"}]),
        (",id,h,w,c,k,time_ms,net\n0,1,4,4,4,4,2,vgg", [{"stride": (1, 1)}]),
        ("h,w,c,k,p,pad_h_end\n20,4,4,4,2,", [{"out_size": (2, 4)}]),
    ],
)
def test_is_read(read, text, wanted):
    status, jobs, err = read(text=text)
    assert status == 0, err
    assert fields_of(jobs, wanted) == wanted


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        ("h,w,c,k,u,v\n9,9,4,4,2,2", ["'u' could hold a size", "'v' could hold a size", "stride_h"]),
        ("h,w,c,k,step\n9,9,4,4,2x2", ["'step' could hold a size"]),
        ("h,w,c,k,\n9,9,4,4,2", ["column 5 could hold a size"]),
        ("h,w,c,maps,OperationKind\n9,9,4,8,conv2d", ["'maps' could hold a size"]),
        ("[0] n,h,w,c,k\n[0] 5,9,9,4,4", ["a log's prefix"]),
        (
            "n,h,h,c,stirde_h,padding\n1,2,2,3,4,5",
            ["two columns for h", "'stride_h'?", "'padding'", "no column w", "k"],
        ),
        ("h,w,c,k,p,q\n20,20,4,4,1,1", ["end padding of -18"]),
        ("h,w,c,k,p\n5,5,4,4,15", ["end padding of 11"]),
        ("h,w,c,k\n4,4,1.02E+03,4", ["c: must be a whole number"]),
        ("9,9,4,4\nh,w,c,k", ["list:1: is a row above the header"]),
        (TOPOLOGY + "a, 8, 8, 3, 3, 4, 4, ,", ["stride: is empty"]),
        (f"{CONV} -p 1\n0 -u 2", ["list:1: the command seems to go on", "list:2: holds flags but no command"]),
        (f"[1] {CONV}\n[1] -u 2", ["the command seems to go on"]),
        ("--conv ic6oc2ih5oh15kh3sh3ph0", ["end padding of 40", "--deconv"]),
        ("ic3ih7kh2dh1dw2", ["iw is missing"]),
        ("--batch=absent", ["no file 'absent'"]),
        ("--batch=list", ["includes itself"]),
        ("--dt=f64 ic6oc2ih5kh3", ["not 'f64'"]),
        (verbose("convolution", "forward_training", "", f",,{SHAPE}")[:-12], ["cut short"]),
        ("cutlass_profiler --operation=Trmm --m=4", ["not 'Trmm'"]),
        ("cutlass_profiler --h=4 --strid_h=2", ["did you mean '--stride_h'"]),
    ],
)
def test_is_refused(read, text, causes):
    status, jobs, err = read(text=text)
    assert (status, jobs) == (2, [])
    assert [cause for cause in causes if cause not in err] == []


def test_flags_are_spelt_as_in_cutlass_profilers_manual(read):
    (job,) = read(PROFILER_FLAGS).jobs
    assert (job.stride, job.out_dtype, job.out_layout) == ((2, 1), "float16", "nhwc")
    with pytest.raises(SystemExit):
        read("--h=4 --accumulator-type=f16")


def test_a_table_among_commands_is_not_dropped(read):
    status, jobs, err = read(text=f"{CONV}\nh,w,c,k\n4,4,4,4")
    assert (status, len(jobs)) == (2, 1)
    assert "list:2: starts a table" in err


def test_a_set_includes_the_files_beside_it(read):
    Path("deconv").mkdir()
    Path("deconv/set_all").write_text("--mb=4\n--batch=shapes\n--mb=0 --batch=shapes\n")
    Path("deconv/shapes").write_text("mb9ic6oc2ih5kh3sh3\n")
    wanted = [GROWN | {"n": 4}, GROWN | {"n": 9}]
    assert fields_of(read("--from deconv/set_all").jobs, wanted) == wanted


def test_a_binary_file_is_no_list(read):
    Path("log.gz").write_bytes(gzip.compress(CONV.encode(), mtime=0))
    assert "is a binary file, not a list" in read("--from log.gz").err
