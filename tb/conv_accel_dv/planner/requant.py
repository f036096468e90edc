"""Describes a job's scales, bias and requantisation as the epilogue takes them."""

from collections.abc import Mapping

from conv_accel_dv.driver.launch import Arithmetic, Epilogue, Requant
from convdv_golden import DType, PoolJob, WeightedJob


def weighted_epilogue(job: WeightedJob, addresses: Mapping[str, int]) -> Epilogue:
    """Return the whole epilogue of a convolution or a matrix product."""
    if job.requant:
        epilogue = requantising(job, addresses)
    else:
        arithmetic = Arithmetic.WRAP if job.out_dtype is DType.INT32 else Arithmetic.SCALE
        epilogue = Epilogue(arithmetic, job.dtype.sum_type, job.alpha, job.beta)
    return epilogue._replace(bias_address=addresses["bias"] if job.bias else None, relu=job.relu)


def requantising(job: WeightedJob | PoolJob, addresses: Mapping[str, int]) -> Epilogue:
    """Return the epilogue that requantises an int32 sum. It has no bias and no ReLU."""
    assert job.requant and job.clamp
    by_float = job.requant == "float"
    requant = Requant(job.requant, job.clamp, job.out_zero, job.shift)
    if job.per_channel and by_float:
        requant = requant._replace(alpha_address=addresses["scale"])
    elif job.per_channel:
        requant = requant._replace(alpha_address=addresses["multiplier"], shift_address=addresses["shift"])
    return Epilogue(sum_dtype=DType.INT32, alpha=job.scale if by_float else job.multiplier, requant=requant)


def rounding_floats(clamp: tuple[int, int], offset: int = 0) -> Epilogue:
    """Return the epilogue that rounds a float32 which has the result's scale already."""
    return Epilogue(beta=offset, requant=Requant("float", clamp))
