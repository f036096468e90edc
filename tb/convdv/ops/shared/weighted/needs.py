"""What the tests of quantised convolutions and matrix products ask of their jobs."""

from convdv.device.values import Where
from convdv.testlib import needs
from convdv_golden import WeightedJob

A_RULE = Where(lambda rule: rule is not None, "a rule")


def _is_quantised(job: WeightedJob) -> bool:
    if job.dtype.is_float:
        return False
    has_other_types = job.dtype != "int8" or job.w_dtype != job.dtype
    return bool(job.requant or job.x_zero or job.w_zero or has_other_types)


A_QUANTISED_JOB = needs.a_job_with("quantised job", WeightedJob, _is_quantised)
