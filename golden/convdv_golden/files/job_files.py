"""Job files: a TOML file of keys, and an `.npz` of arrays that it may name."""

import stat
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from convdv_golden.errors import JobError, located, shown
from convdv_golden.jobs.additions import Additions
from convdv_golden.jobs.inputs import check_values
from convdv_golden.jobs.job import Job
from convdv_golden.jobs.making import FORMAT_VERSION, job_keys, make_job
from convdv_golden.jobs.stimulus import random_inputs
from convdv_golden.numbers.formats import Array, Arrays
from convdv_golden.tensors.fitting import Fitted, first_of, fitted
from convdv_golden.tensors.layouts import TensorSpec

from .npz import read_arrays
from .tables import parse_toml

MAX_FILE_BYTES = 1 << 20


@dataclass(frozen=True)
class JobFile:
    """Holds a job with its arrays.

    Attributes:
        job: The job.
        inputs: An array for each of `job.inputs`.
        expect: The results that the file gives, if any, keyed like `job.results`.
        tensors: The path of the `.npz`, or None if the inputs are generated from `seed`.
        notices: What the user should be told, such as that inputs were rounded.
    """

    job: Job
    inputs: dict[str, Array]
    expect: dict[str, Array]
    tensors: Path | None
    notices: tuple[str, ...]


def load_job(path: str | PathLike[str], additions: Additions | None = None) -> JobFile:
    """Read a job file and its arrays, or raise JobError. Without `tensors`, the inputs are generated from `seed`.

    The arguments are those of `read_job`.
    """
    return load_tensors(path, *read_job(path, additions))


def read_job(path: str | PathLike[str], additions: Additions | None = None) -> tuple[Job, Path | None]:
    """Read a job file, or raise JobError. No array is read or made.

    Args:
        path: The TOML file.
        additions: What the device adds to its jobs. A file that names a device cannot be read without them.

    Returns:
        The job, and the path of its `.npz` if it names one.
    """
    path = Path(path)
    with located(path):
        keys = _read_toml(path)
        tensors = keys.pop("tensors", None)
        device = keys.pop("device", None)
        if device is not None and not additions:
            raise JobError(f"has options or results of the device {shown(device)}; give its adapter with --device")
        job = make_job(additions, **keys)
        if tensors is None:
            return job, None
        if not (isinstance(tensors, str) and tensors and "\0" not in tensors):
            raise JobError(f"tensors: must be the path of an .npz file, not {shown(tensors)}")
    return job, path.parent / tensors


def load_tensors(path: str | PathLike[str], job: Job, tensors: Path | None) -> JobFile:
    """Return the `JobFile` for the `job` and `tensors` that `read_job(path)` gave, or raise JobError.

    The job file is only named in messages, and not read again.
    """
    if tensors is None:
        return JobFile(job, random_inputs(job, np.random.default_rng(job.seed)), expect={}, tensors=None, notices=())
    inputs = {}
    expect = {}
    roundings = []
    with located(f"{Path(path)}: tensors: {tensors}"):
        _check_is_file(tensors)
        saved = read_arrays(tensors, job.inputs, {_expect_name(key): spec for key, spec in job.results.items()})
        for name, spec in job.inputs.items():
            inputs[name], inexact = _as_input(job, name, saved.pop(name), spec)
            if inexact.any():
                roundings.append(f"{np.count_nonzero(inexact):,} of {inexact.size:,} values of {name} to {spec.dtype}")
        for key, spec in job.results.items():
            if (name := _expect_name(key)) in saved:
                expect[key] = _as_result(name, saved.pop(name), spec)
    notices = (f"{tensors}: rounded {', '.join(roundings)}",) if roundings else ()
    return JobFile(job, inputs, expect, tensors, notices)


def save_job(path: str | PathLike[str], job: Job, arrays: Arrays | None = None, comment: str = "") -> None:
    """Write a job file.

    Args:
        path: The TOML file. Its folder is made if need be.
        job: The job.
        arrays: The inputs and, if wanted, `expect` or `expect_mask`. They go into an `.npz` beside the file.
        comment: Text for the top of the file.
    """
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    keys: dict[str, object] = {"version": FORMAT_VERSION}
    if job.own:
        keys["device"] = job.own.device
    keys |= job_keys(job)
    if arrays is not None:
        tensors = path.with_suffix(".npz")
        members: dict[str, Any] = dict(arrays)
        np.savez(tensors, **members)
        keys["tensors"] = tensors.name
    lines = [_comment_line(line) for line in comment.splitlines()]
    lines += [_key_line(name, value) for name, value in keys.items()]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _expect_name(result_key: str) -> str:
    """Return what an `.npz` calls the expected values of a result."""
    return "expect" if result_key == "out" else f"expect_{result_key}"


def _as_input(job: Job, name: str, saved: Array, spec: TensorSpec) -> Fitted:
    with located(f"array '{name}'"):
        held = fitted(saved, spec.dtype)
        check_values(job, name, held.values)
    return held


def _as_result(name: str, saved: Array, spec: TensorSpec) -> Array:
    with located(f"array '{name}'"):
        values, inexact = fitted(saved, spec.dtype)
        if inexact.any():
            raise JobError(f"{first_of(saved, inexact)} is not exact in {spec.dtype}, the result's type")
    return values


def _comment_line(text: str) -> str:
    printable = "".join(filter(str.isprintable, text.expandtabs()))
    return f"# {printable}".rstrip()


def _key_line(name: str, value: object) -> str:
    if isinstance(value, list):  # tomli_w would spread it over several lines
        return f"{name} = {value}"
    return tomli_w.dumps({name: value}).rstrip()


def _check_is_file(path: Path) -> None:
    try:
        mode = path.stat().st_mode
    except OSError as error:
        raise JobError(f"cannot be read: {error.strerror}") from None
    if not stat.S_ISREG(mode):
        raise JobError("is a directory, not a file" if stat.S_ISDIR(mode) else "is not a regular file")


def _read_toml(path: Path) -> dict[str, Any]:
    _check_is_file(path)
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise JobError(f"cannot be read: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise JobError("is larger than 1 MiB, the limit for a job file")
    return parse_toml(data)
