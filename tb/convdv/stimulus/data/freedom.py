"""Which keys of a job may change to suit its data."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from convdv.device.base import Device, refusal_of
from convdv_golden import Job, JobError, job_keys, make_job

from .scale_fit import Limits, Scales


class Freedom(NamedTuple):
    """A key may change within the device's limits, unless the test has fixed it."""

    device: Device
    limits: Limits
    fixed: Sequence[str]

    def scales(self, job: Job, prefix: str = "") -> Scales:
        return Scales.of(job, self.limits, self.fixed, prefix)

    def changed(self, job: Job, keys: Mapping[str, Any]) -> Job:
        """Return the job with these keys, or as it was if the result is invalid or the device refuses it."""
        options = dict(job.own.options if job.own else ())  # an option may have the name of a built-in key
        try:
            changed = make_job(**job_keys(job) | dict(keys) | options)
        except JobError:
            return job
        return job if refusal_of(self.device, changed) else changed
