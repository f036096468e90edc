"""Describes a job's requantisation as the epilogue takes it."""

from collections.abc import Mapping

from conv_accel_dv.driver.launch import Epilogue, Requant
from convdv_golden import ConvJob, DType, PoolJob


def requantising(job: ConvJob | PoolJob, addresses: Mapping[str, int]) -> Epilogue:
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
