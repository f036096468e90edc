"""Which jobs a device takes. A key that its limits leave out must keep its default, if it has one."""

from collections.abc import Collection, Mapping, Set
from dataclasses import fields
from typing import Any

import numpy as np

from convdv_golden import Job, JobError, Op, job_keys, make_job
from convdv_golden.keys import KEYS as JOB_KEYS

from .errors import note

Limits = Mapping[str, Collection[Any] | None]  # None allows any value
KEYS = (*(field.name for field in fields(Job) if field.name not in ("seed", "compare")), "dims")
_NO_DEFAULT = ("op", "dtype", "n", "c", "k", "size", "filter", "pool", "seed", "compare")


def usual_spelling(key: str, values: Collection[Any], where: str) -> Collection[Any]:
    """Names are read as in a job file, so that `fp16` or `NHWC` does not silently match nothing."""
    if isinstance(values, range):
        return values

    def read(value: Any) -> Any:
        try:
            return JOB_KEYS[key].read(value) if isinstance(value, str) and key in JOB_KEYS else value
        except JobError as error:
            note(f"{where}: {key} {error}")
            return value

    if isinstance(values, np.ndarray):
        values = values.tolist()
    if isinstance(values, Set) and any(isinstance(value, str) for value in values):
        values = sorted(values, key=str)  # their order differs from process to process, and so would a seed's jobs
    return [read(value) for value in values]


def _has_default(key: str, op: Any) -> bool:
    return key not in _NO_DEFAULT and not (key == "stride" and op in (Op.POOL_FWD, Op.POOL_BWD))


def refusal(limits: Limits, job: Job) -> str | None:
    given = job_keys(job) | ({"dims": 3} if len(job.size) == 3 else {})
    for key in given:
        if key not in limits and _has_default(key, job.op):
            return f"{key}: the device takes only the default, not {given[key]}"
    for key, allowed in limits.items():
        value = len(job.size) if key == "dims" else getattr(job, key)
        entries = value if isinstance(value, tuple) else (value,)
        if allowed is not None and any(entry not in allowed for entry in entries) and _belongs(key, job):
            return f"{key}: the device takes {_shown(allowed)}, not {', '.join(map(str, entries))}"
    return None


def _belongs(key: str, job: Job) -> bool:
    """Whether the key is one of the job's operation."""
    try:
        return key == "dims" or bool(make_job(**job_keys(job) | {key: getattr(job, key)}))
    except JobError:
        return False


def without_unlisted(limits: Limits, keys: Mapping[str, Any], wanted: Collection[str]) -> dict[str, Any]:
    """Drawn keys, less those that must keep their default. What a test insists on stays, and gets the job refused."""
    return {
        key: value for key, value in keys.items() if key in limits or key in wanted or not _has_default(key, keys["op"])
    }


def _shown(allowed: Collection[Any]) -> str:
    if isinstance(allowed, range) and allowed.step == 1:
        return f"{allowed.start} to {allowed.stop - 1}"
    return ", ".join(map(str, allowed))
