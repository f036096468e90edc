"""Plans the elementwise add: `a` is the row operand, and `b` runs beside it."""

from collections.abc import Iterator, Mapping
from fractions import Fraction

import numpy as np

from conv_accel_dv.configs import Geometry
from conv_accel_dv.driver.launch import Arithmetic, EngineOp, Epilogue, LaneSetup, Launch, Requant
from conv_accel_dv.driver.views import view_of
from convdv_golden import AddJob, DType

from .choice import Chooser
from .lanes import lane_launches
from .requant import rounding_floats
from .sweeps import whole_tensor


def add_launch(job: AddJob, addresses: Mapping[str, int], geometry: Geometry, choose: Chooser) -> Launch:
    """Return the one launch of an add."""
    lanes, epilogue = _arithmetic(job)
    # The rule `float` has the zero points in its offset.
    a_zero, b_zero = (0, 0) if job.requant == "float" else (job.a_zero, job.b_zero)
    views = (
        view_of(job.inputs["a"], addresses["a"], a_zero),
        view_of(job.inputs["b"], addresses["b"], b_zero),
        view_of(job.result, addresses["out"]),
    )

    def choices() -> Iterator[Launch]:
        for transposed in (False, True):
            a, b, out = (whole_tensor(view, job.size, job.n, job.c)._replace(transposed=transposed) for view in views)
            yield from lane_launches(EngineOp.ADD, a, b, out, epilogue, geometry)

    return choose(choices(), geometry)._replace(lanes=lanes)


def _arithmetic(job: AddJob) -> tuple[LaneSetup, Epilogue]:
    """Return how the lanes scale an add's inputs, and how the epilogue finishes their sum."""
    if not job.requant:
        return LaneSetup(), Epilogue(Arithmetic.CONVERT, relu=job.relu)
    assert job.clamp
    if job.requant == "float":
        low, high = job.clamp
        if job.relu:
            low = min(max(low, job.out_zero), high)
        lanes = LaneSetup(whole=True, row_scale=job.a_scale, col_scale=job.b_scale, offset=_offset(job))
        return lanes, rounding_floats((low, high))
    lanes = LaneSetup(
        whole=True,
        left_shift=job.left_shift,
        row_shift=job.a_shift,
        col_shift=job.b_shift,
        row_scale=job.a_multiplier,
        col_scale=job.b_multiplier,
    )
    requant = Requant(job.requant, job.clamp, job.out_zero, job.shift)
    return lanes, Epilogue(sum_dtype=DType.INT32, alpha=job.multiplier, relu=job.relu, requant=requant)


def _offset(job: AddJob) -> float:
    """Return what codes of 0 would add up to, rounded as onnxruntime rounds it."""
    of_b = np.float32(job.b_scale) * np.float32(job.b_zero)
    of_both = _nearest_float32(job.a_zero * Fraction(job.a_scale) + Fraction(float(of_b)))
    return float(np.float32(job.out_zero) - of_both)


def _nearest_float32(exact: Fraction) -> np.float32:
    """Round once. By way of a float64, the value could be rounded twice."""
    _, exponent = np.frexp(float(exact))
    last_place = Fraction(float(np.spacing(np.float32(2.0 ** (exponent - 1)))))
    return np.float32(float(round(exact / last_place) * last_place))
