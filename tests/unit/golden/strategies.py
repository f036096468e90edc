"""Small random jobs for Hypothesis, and the checks that several test files share."""

import numpy as np
from hypothesis import HealthCheck, assume, settings
from hypothesis import strategies as st

from convdv_golden import DATA_STYLES, JobError, Layout, make_job, mismatches, random_inputs

FLOATS = ["e4m3", "e5m2", "float16", "bfloat16", "float32"]
CONVS = ["conv_fprop", "conv_dgrad", "conv_wgrad"]

styles = st.sampled_from(DATA_STYLES)
layouts = st.sampled_from(Layout)
scales = st.sampled_from([1, 0, -1, 0.5, 0.3, 2**-7])


def seeded(examples):
    return settings(
        max_examples=examples, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
    )


def inputs_of(job, style="normal"):
    return random_inputs(job, np.random.default_rng(job.seed), style)


def assert_same(expected, actual):
    assert expected.dtype == actual.dtype
    differs = mismatches(expected, actual)
    assert not differs.any(), f"expected {expected[differs][:4]}, got {actual[differs][:4]}"


@st.composite
def windows(draw, pooling=False):
    rank = draw(st.sampled_from([2, 2, 3]))
    axes = []
    for _ in range(rank):
        size = draw(st.integers(1, 9 - 2 * rank))
        taps = draw(st.integers(1, 3))
        stride = draw(st.integers(1, 4))
        dilation = draw(st.integers(1, 4))
        span = (taps - 1) * dilation + 1
        pad, pad_end = (draw(st.integers(low, min(3, span - 1) if pooling else 3)) for low in (0, -1))
        axes.append((size, taps, stride, dilation, pad, max(pad_end, span - size - pad)))
    keys = dict(zip(["size", "filter", "stride", "dilation", "pad", "pad_end"], zip(*axes, strict=True), strict=True))
    return keys | {"n": draw(st.integers(1, 2)), "seed": draw(st.integers(0, 999)), "layout": draw(layouts)}


@st.composite
def conv_jobs(draw, dtypes=("int8", *FLOATS), ops=CONVS, channels=(1, 2, 5, 9)):
    op = draw(st.sampled_from(ops))
    dtype = draw(st.sampled_from(dtypes))
    groups = draw(st.integers(1, 2))
    out_dtype = draw(st.sampled_from(["int32", "int8", "float32"] if dtype == "int8" else FLOATS[::-1]))
    scale = st.sampled_from([1, 0, -3, 2**30 + 1]) if out_dtype == "int32" else scales
    keys = {"dy_dtype": "e5m2"} if dtype == "e4m3" and op != "conv_fprop" and draw(st.booleans()) else {}
    return make_job(
        op=op,
        c=groups * draw(st.sampled_from(channels)),
        k=groups * draw(st.sampled_from(channels)),
        groups=groups,
        dtype=dtype,
        out_dtype=out_dtype,
        mode=draw(st.sampled_from(["cross", "conv"])),
        alpha=draw(scale),
        beta=draw(scale),
        bias=op == "conv_fprop" and draw(st.booleans()),
        relu=draw(st.booleans()),
        split_k=draw(st.integers(1, 4)),
        split_k_mode=draw(st.sampled_from(["serial", "parallel"])),
        filter_layout=draw(layouts),
        out_layout=draw(layouts),
        **keys,
        **draw(windows()),
    )


@st.composite
def pool_jobs(draw):
    op = draw(st.sampled_from(["pool_fwd", "pool_bwd"]))
    dtypes = FLOATS[::-1]
    if op == "pool_fwd":
        dtypes.append("int8")
    try:
        return make_job(
            op=op,
            pool=draw(st.sampled_from(["max", "avg"])),
            c=draw(st.integers(1, 5)),
            dtype=draw(st.sampled_from(dtypes)),
            count_pad=draw(st.booleans()),
            halo_in=draw(st.integers(0, 2)),
            halo_out=draw(st.integers(0, 2)),
            **draw(windows(pooling=True)),
        )
    except JobError as error:
        assume("only padding" not in str(error))
        raise


@st.composite
def transpose_jobs(draw):
    return make_job(
        op="transpose",
        n=draw(st.integers(1, 6)),
        c=draw(st.integers(1, 6)),
        size=[draw(st.integers(1, 3)), draw(st.integers(1, 3))],
        dtype=draw(st.sampled_from(["int8", *FLOATS[:-1]])),
        vector=draw(st.sampled_from("cn")),
        direction=draw(st.sampled_from(["forward", "backward"])),
        alpha=draw(scales),
        beta=draw(scales),
    )


any_job = conv_jobs() | pool_jobs() | transpose_jobs()
