"""Which jobs a device takes. A key that its limits leave out must keep its default, if it has one."""

from collections.abc import Collection, Mapping, Set
from typing import Any

import numpy as np

from convdv_golden import Job, JobError, Operation, job_keys, known_keys, located

from .errors import note
from .opt_in import DGRAD_BIAS, PLAIN_JOBS, is_same_padded, opt_in_keys, opt_in_refusal, shown_limit, takes_plain_jobs
from .opt_in import Limits as Limits

_OF_THE_BENCH = ("seed", "compare")  # they never reach a device


def limit_keys() -> list[str]:
    """What `limits` can name."""
    return [*(key for key in known_keys() if key not in _OF_THE_BENCH), "dims", DGRAD_BIAS, PLAIN_JOBS]


def operation_of(op: Any) -> Operation:
    """Raises JobError if `op`, as a test spelt it, names none."""
    with located("op"):
        operation: Operation = Operation.keys["op"].read(op).operation
    return operation


def usual_spelling(key: str, values: Collection[Any], where: str) -> Collection[Any]:
    """Names are read as in a job file, so that `fp16` or `NHWC` does not silently match nothing."""
    if isinstance(values, range):
        return values
    keys = known_keys()

    def read(value: Any) -> Any:
        try:
            return keys[key].read(value) if isinstance(value, str) and key in keys else value
        except JobError as error:
            note(f"{where}: {key} {error}")
            return value

    if isinstance(values, np.ndarray):
        values = values.tolist()
    if isinstance(values, Set) and any(isinstance(value, str) for value in values):
        values = sorted(values, key=str)  # their order differs from process to process, and so would a seed's jobs
    return [read(value) for value in values]


def _has_default(key: str, operation: Operation) -> bool:
    return key not in _OF_THE_BENCH and not operation.needs(key)


def refusal(limits: Limits, job: Job) -> str | None:
    if (cause := opt_in_refusal(limits, job)) or takes_plain_jobs(limits):
        return cause
    settled = {*opt_in_keys(job.op), *job.operation.idle_keys(job)}
    if job.requant and job.is_conv:
        settled |= {"alpha", "beta"}
    if is_same_padded(limits, job):
        settled |= {"pad", "pad_end"}
    given = job_keys(job.plain) | ({"dims": 3} if len(job.size) == 3 else {})
    for key in given:
        if key not in limits and key not in settled and _has_default(key, job.operation):
            return f"{key}: the device takes only the default, not {given[key]}"
    for key, allowed in limits.items():
        if key in settled or (key != "dims" and key not in job.operation.keys):
            continue
        value = len(job.size) if key == "dims" else getattr(job, key)
        entries = value if isinstance(value, tuple) else (value,)
        if allowed is not None and any(entry not in allowed for entry in entries):
            return f"{key}: the device takes {shown_limit(allowed)}, not {', '.join(map(str, entries))}"
    return None


def without_unlisted(limits: Limits, keys: Mapping[str, Any], wanted: Collection[str]) -> dict[str, Any]:
    """Random keys, less those that must keep their default. What a test insists on stays, and gets the job refused."""
    operation = operation_of(keys["op"])
    return {
        key: value for key, value in keys.items() if key in limits or key in wanted or not _has_default(key, operation)
    }
