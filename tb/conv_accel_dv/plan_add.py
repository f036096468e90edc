"""The elementwise add: `a` is the row operand, and `b` runs beside it."""

from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from convdv_golden import Job, TensorSpec

from .configs import Geometry
from .estimate import Chooser
from .launch import Arithmetic, EngineOp, Epilogue, LaneSetup, Launch
from .nests import Access, Loop
from .plan_lanes import lane_launches
from .plan_requant import requantising, rounding_floats
from .sweeps import visit
from .views import view_of, whd


def add_launch(job: Job, addresses: Mapping[str, int], geometry: Geometry, choose: Chooser) -> Launch:
    # The rule `float` has the zero points in its offset.
    a_zero, b_zero = (0, 0) if job.requant == "float" else (job.a_zero, job.b_zero)
    lanes, epilogue = _arithmetic(job, addresses)

    def whole(spec: TensorSpec, key: str, transposed: bool, zero: int = 0) -> Access:
        view, loops = visit(view_of(spec, addresses[key], zero), [range(extent) for extent in whd(job.size, 1)])
        return Access(view, (*loops, Loop(job.n, view.outer_stride)), (Loop(job.c, channels=1),), transposed=transposed)

    choices = (
        launch
        for transposed in (False, True)
        for launch in lane_launches(
            EngineOp.ADD,
            whole(job.inputs["a"], "a", transposed, a_zero),
            whole(job.inputs["b"], "b", transposed, b_zero),
            whole(job.result, "out", transposed),
            epilogue,
            geometry,
        )
    )
    return choose(choices, geometry)._replace(lanes=lanes)


def _arithmetic(job: Job, addresses: Mapping[str, int]) -> tuple[LaneSetup, Epilogue]:
    if not job.requant:
        return LaneSetup(), Epilogue(Arithmetic.CONVERT, relu=job.relu)
    if job.requant != "float":
        lanes = LaneSetup(True, row_scale=job.a_multiplier, col_scale=job.b_multiplier)
        lanes = lanes._replace(left_shift=job.left_shift, row_shift=job.a_shift, col_shift=job.b_shift)
        return lanes, requantising(job, addresses)
    assert job.clamp
    low, high = job.clamp
    lanes = LaneSetup(True, row_scale=job.a_scale, col_scale=job.b_scale, offset=_offset(job))
    return lanes, rounding_floats((min(max(low, job.out_zero), high) if job.relu else low, high))


def _offset(job: Job) -> float:
    """What codes of 0 would add up to, rounded as onnxruntime rounds it."""
    of_b = np.float32(job.b_scale) * np.float32(job.b_zero)
    return float(np.float32(job.out_zero) - _nearest(job.a_zero * Fraction(job.a_scale) + Fraction(float(of_b))))


def _nearest(exact: Fraction) -> np.float32:
    """By way of a float64 it could be rounded twice."""
    unit = Fraction(float(np.spacing(np.float32(2.0 ** (np.frexp(float(exact))[1] - 1)))))
    return np.float32(float(round(exact / unit) * unit))
