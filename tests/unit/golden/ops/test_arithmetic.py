"""The vectorised model against plain loops, and against cases worked by hand."""

import math

import numpy as np
import pytest
from hypothesis import given

import convdv_golden as golden
from convdv_golden import DType, Op, compute, convert, make_job
from convdv_golden.numbers import blocks
from convdv_golden.ops.conv import blas as conv_blas
from convdv_golden.ops.conv import sums as conv_sums
from convdv_golden.ops.pool import sums as pool_sums
from unit.golden.strategies import assert_same, conv_jobs, inputs_of, pool_jobs, seeded, styles, transpose_jobs

f32 = np.float32


def row(*values, dtype=f32):
    return np.array(values, dtype).reshape(1, 1, 1, -1)


def meetings(job):
    """Yield each (output, tap, input) outside the padding, by output and then by tap."""
    for output in np.ndindex(job.out_size):
        for tap in np.ndindex(job.filter):
            place = np.subtract(job.filter, 1) - tap if job.get("mode", "cross") == "conv" else tap
            source = np.multiply(output, job.stride) - job.pad + np.multiply(place, job.dilation)
            if (source >= 0).all() and (source < job.size).all():
                yield output, tap, tuple(source)


def looped_sums(job, inputs, part):
    sums = np.zeros(job.result.shape, f32 if job.dtype.is_float else np.int32)
    x, w, dy = (inputs[name].astype(sums.dtype) if name in inputs else None for name in ("x", "w", "dy"))
    by_output = list(meetings(job))
    by_tap = sorted(by_output, key=lambda meeting: meeting[1])
    c_count = job.c // job.groups
    k_count = job.k // job.groups
    for group, n in np.ndindex(job.groups, job.n):
        cs = slice(group * c_count, (group + 1) * c_count)
        ks = slice(group * k_count, (group + 1) * k_count)
        for p, r, h in by_output if job.op is Op.CONV_WGRAD else by_tap:
            if job.op is Op.CONV_FPROP:
                for c in part:
                    sums[n, ks, *p] += x[n, cs.start + c, *h] * w[ks, c, *r]
            elif job.op is Op.CONV_DGRAD:
                for k in part:
                    sums[n, cs, *h] += dy[n, ks.start + k, *p] * w[ks.start + k, :, *r]
            elif int(np.ravel_multi_index((n, *p), (job.n, *job.out_size))) in part:
                sums[ks, :, *r] += np.outer(dy[n, ks, *p], x[n, cs, *h])
    return sums


@np.errstate(all="ignore")
def looped_conv(job, inputs):
    number = np.int32 if job.out_dtype is DType.INT32 else f32
    stages = [looped_sums(job, inputs, part) for part in job.parts]
    if job.split_k_mode == "parallel":
        stages = [sum(stages[1:], stages[0])]
    stored = inputs.get("prior", number(0))
    for stage, sums in enumerate(stages):
        values = number(job.alpha) * sums.astype(number) + number(1 if stage else job.beta) * stored.astype(number)
        if job.bias and stage == 0:
            values = (values.swapaxes(1, -1) + inputs["bias"]).swapaxes(1, -1)
        if job.relu and stage == len(stages) - 1:
            values = np.where(values <= 0, number(0), values)
        stored = values if number is np.int32 else convert(values, job.out_dtype)
    return stored


@np.errstate(all="ignore")
def looped_pool(job, inputs):
    out = np.zeros(job.result.shape, f32)
    mask = np.zeros(job.result.shape, np.int32)
    taps = {}
    for p, _, h in meetings(job):
        taps.setdefault(p, []).append(h)
    for plane in np.ndindex(job.n, job.c):
        for p, window in taps.items():
            share = f32(1) / f32(math.prod(job.filter) if job.count_pad else len(window))
            if job.op is Op.POOL_BWD and job.pool == "max":
                out[plane].reshape(-1)[inputs["mask"][plane + p]] += inputs["dy"][plane + p]
            elif job.op is Op.POOL_BWD:
                for h in window:
                    out[plane + h] += inputs["dy"][plane + p] * share
            elif job.pool == "avg":
                out[plane + p] = sum((f32(inputs["x"][plane + h]) for h in window), f32(0)) * share
            else:
                x = inputs["x"][plane]
                winner = window[0]
                for h in window[1:]:
                    winner = h if x[h] > x[winner] or np.isnan(x[h]) else winner
                out[plane + p] = x[winner]
                mask[plane + p] = np.ravel_multi_index(winner, job.size)
    if "mask" in job.results:
        return {"out": out.astype(job.dtype.holder), "mask": mask}
    return {"out": convert(out, job.dtype)}


def in_tiny_blocks(job, inputs):
    """Return the result when the model must cut even a small job every way it can, and take BLAS for all int8."""
    with pytest.MonkeyPatch.context() as patch:
        for module in (conv_sums, pool_sums):
            patch.setattr(module, "BLOCK_SUMS", 24)
            patch.setattr(module, "BLOCK_TERMS", 50)
        patch.setattr(conv_sums, "_BLAS_MACS_PER_TAP", 0)
        for name in ("_MOST_TERMS", "_BLOCK_ELEMENTS", "_FEWEST_COLUMNS"):
            patch.setattr(conv_blas, name, 3)
        return compute(job, inputs)


@seeded(150)
@given(conv_jobs() | conv_jobs(dtypes=["int8", "float32"]), styles)
def test_convolution_matches_a_loop(job, style):
    inputs = inputs_of(job, style)
    expected = looped_conv(job, inputs)
    assert_same(expected, compute(job, inputs)["out"])
    assert_same(expected, in_tiny_blocks(job, inputs)["out"])


@seeded(120)
@given(pool_jobs(), styles)
def test_pooling_matches_a_loop(job, style):
    inputs = inputs_of(job, style)
    expected = looped_pool(job, inputs)
    for results in (compute(job, inputs), in_tiny_blocks(job, inputs)):
        assert results.keys() == expected.keys()
        for name in expected:
            assert_same(expected[name], results[name])


@seeded(60)
@given(transpose_jobs(), styles)
@np.errstate(all="ignore")
def test_transpose_matches_a_loop(job, style):
    inputs = inputs_of(job, style)
    expected = np.zeros(job.result.shape, job.dtype.holder)
    lanes = 4 // job.dtype.size
    for plain in np.ndindex(job.n, job.c):
        outer, inner = plain if job.vector == "c" else plain[::-1]
        packed = (outer, inner // lanes, ..., inner % lanes)
        source, target = (plain, packed) if job.direction == "forward" else (packed, plain)
        values = inputs["x"][source]
        if (job.alpha, job.beta) != (1, 0):
            values = f32(job.alpha) * values + f32(job.beta) * (inputs["prior"][target] if job.beta else f32(0))
            values = convert(values if job.dtype.is_float else np.trunc(values), job.dtype)
        expected[target] = values
    assert_same(expected, compute(job, inputs)["out"])


@seeded(60)
@given(conv_jobs(dtypes=["int8"], ops=["conv_fprop"], channels=(1, 3, 40)))
def test_the_three_directions_are_adjoint(job):
    keys = {name: getattr(job, name) for name in ("stride", "dilation", "pad", "pad_end", "groups", "mode")}
    inputs = inputs_of(job)
    x = inputs["x"]
    w = inputs["w"]
    dy = np.random.default_rng(1).integers(-128, 128, job.result.shape, dtype=np.int8)
    forward = np.vdot(golden.conv_fprop(x, w, **keys), dy.astype(np.int64))
    assert forward == np.vdot(golden.conv_dgrad(dy, w, job.size, **keys), x.astype(np.int64))
    assert forward == np.vdot(golden.conv_wgrad(dy, x, job.filter, **keys), w.astype(np.int64))


@pytest.mark.parametrize("width", [1, 2, 7, 8, 9, 100])
def test_long_sums_are_never_added_pairwise(width):
    terms = np.random.default_rng(width).standard_normal((3000, width), f32)
    sums = np.zeros(width, f32)
    blocks.add_in_order(sums, terms.copy())
    assert_same(sum(terms, np.zeros(width, f32)), sums)


def test_int32_sums_wrap():
    x = np.full((1, 50_000, 1, 3), -128, np.int8)
    assert golden.conv_fprop(x, x).item() == 150_000 * 2**14 - 2**32


def test_int8_sums_stay_exact_past_the_precision_of_float32():
    x = np.full((1, 5001, 1, 1), 127, np.int8)
    assert golden.conv_fprop(x, x).item() == 5001 * 127 * 127


def test_an_infinite_weight_never_meets_padding():
    assert_same(row(5, np.inf), golden.conv_fprop(row(1, 2), row(np.inf, 1, 2), pad=(0, 1)))


def test_serial_split_k_saturates_once_a_part():
    job = make_job(op="conv_fprop", n=1, c=8, k=1, size=[1, 1], filter=1, dtype="int8", out_dtype="int8", split_k=2)
    inputs = {"x": np.repeat([100, -25], 4).reshape(1, 8, 1, 1), "w": np.ones((1, 8, 1, 1), np.int8)}
    assert compute(job, inputs)["out"].item() == 127 - 100
    assert compute(golden.edit_job(job, split_k_mode="parallel"), inputs)["out"].item() == 127


def test_the_epilogue_gives_positive_zeros_and_keeps_nan():
    assert_same(row(0.0), golden.epilogue(row(0.0), DType.FLOAT32, alpha=-1))
    assert_same(row(-0.0), golden.epilogue(row(0.0), DType.FLOAT32, alpha=-1, beta=1, prior=row(-0.0)))
    assert_same(row(0.0, np.nan, 2), golden.epilogue(row(-3, np.nan, 2), DType.FLOAT16, relu=True))


def test_max_pooling_takes_the_first_maximum_or_the_last_nan():
    out, mask = golden.max_pool(row(-0.0, 0.0, -1, np.nan, np.nan, 9, -np.inf, -np.inf), (1, 3), 3, pad_end=(0, 1))
    assert_same(row(-0.0, np.nan, -np.inf), out)
    assert mask.ravel().tolist() == [0, 4, 6]


def test_backward_pooling_adds_where_windows_overlap():
    assert_same(row(0, 6, 0), golden.max_pool_backward(row(2, 4), row(1, 1, dtype=np.int32), (1, 3), (1, 2), 1))
    assert_same(row(1, 3, 2), golden.avg_pool_backward(row(2, 4), (1, 3), (1, 2), 1, dtype=DType.BFLOAT16))


def test_transposing_zeroes_the_tail_and_rounds_int8_toward_zero():
    x = np.array([3, -3, 127], np.int8).reshape(1, 3, 1, 1)
    packed = golden.transpose_forward(x, DType.INT8, alpha=0.5)
    assert packed.tolist() == [[[[[1, -1, 63, 0]]]]]
    assert golden.transpose_backward(packed, DType.INT8, x.shape).ravel().tolist() == [1, -1, 63]
