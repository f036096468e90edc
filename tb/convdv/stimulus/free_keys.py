"""Which keys of a job may change to suit its data."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from convdv.device.base import Device, refusal_of
from convdv.device.limits import Limit
from convdv_golden import Job, JobError, edit_job

JobT = TypeVar("JobT", bound=Job)


class FreeKeys(NamedTuple):
    """Lets a key change within the device's limits, unless the test has fixed it."""

    device: Device
    limit: Limit  # the dict of the device's limits that takes the job
    fixed: Sequence[str]

    def may_change(self, key: str) -> bool:
        """Return whether the limits list a key, and the test leaves it open."""
        return key in self.limit and key not in self.fixed

    def changed(self, job: JobT, keys: Mapping[str, object]) -> JobT:
        """Return the job with these keys, or as it was if the result is invalid or the device refuses it."""
        if all(repr(getattr(job, key, None)) == repr(value) for key, value in keys.items()):  # -0.0 is a change
            return job
        try:
            changed = edit_job(job, **keys)
        except JobError:
            return job
        return job if refusal_of(self.device, changed) else changed
