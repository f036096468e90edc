"""A job's requantisation, as the epilogue takes it."""

from collections.abc import Mapping

from convdv_golden import DType, Job

from .launch import Epilogue, Requant


def requantising(job: Job, addresses: Mapping[str, int]) -> Epilogue:
    """Of an int32 sum."""
    assert job.requant and job.clamp
    requant = Requant(job.requant, job.clamp, job.out_zero, job.shift)
    if job.per_channel and job.requant == "float":
        requant = requant._replace(alpha_address=addresses["scale"])
    elif job.per_channel:
        requant = requant._replace(alpha_address=addresses["multiplier"], shift_address=addresses["shift"])
    return Epilogue(
        sum_dtype=DType.INT32,
        alpha=job.scale if job.requant == "float" else job.multiplier,
        bias_address=addresses["bias"] if job.bias else None,
        relu=job.relu,
        requant=requant,
    )


def rounding_floats(clamp: tuple[int, int], offset: int = 0) -> Epilogue:
    """For a float32 that has the result's scale already."""
    return Epilogue(beta=offset, requant=Requant("float", clamp))
