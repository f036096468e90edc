"""Job files: a TOML file of keys, and an `.npz` of arrays that it may name."""

import stat
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from .arrays import first_of, fitted
from .errors import JobError, located
from .formats import Array
from .job import Job
from .npz import read_arrays
from .options import additions_in_use, check_own_input
from .schema import parse_toml, shown
from .stimulus import random_inputs
from .validate import FORMAT_VERSION, job_keys, make_job

MAX_FILE_BYTES = 1 << 20


@dataclass(frozen=True)
class JobFile:
    """A job with its arrays. `expect` is keyed like `job.results`, and holds only what the file gives."""

    job: Job
    inputs: dict[str, Array]
    expect: dict[str, Array]
    tensors: Path | None
    notices: tuple[str, ...]


def read_job(path: str | PathLike[str]) -> tuple[Job, Path | None]:
    """The job in a file, and the path of its `.npz` if it names one. No array is read or made."""
    path = Path(path)
    with located(path):
        keys = _read_toml(path)
        tensors = keys.pop("tensors", None)
        if (device := keys.pop("device", None)) is not None and not additions_in_use():
            raise JobError(f"has options or results of the device {shown(device)}; give its adapter with --device")
        job = make_job(**keys)
        if tensors is not None and not (isinstance(tensors, str) and tensors and "\0" not in tensors):
            raise JobError(f"tensors: must be the path of an .npz file, not {shown(tensors)}")
    return job, None if tensors is None else path.parent / tensors


def load_job(path: str | PathLike[str]) -> JobFile:
    """The job in a file with its arrays. Without `tensors`, the inputs are generated from `seed`."""
    return load_tensors(path, *read_job(path))


def load_tensors(path: str | PathLike[str], job: Job, tensors: Path | None) -> JobFile:
    """The arrays for what `read_job(path)` gave. The job file is only named in messages, and not read again."""
    if tensors is None:
        return JobFile(job, random_inputs(job, np.random.default_rng(job.seed)), {}, None, ())
    names = {key: "expect" if key == "out" else f"expect_{key}" for key in job.results}
    expected = {names[key]: spec for key, spec in job.results.items()}
    arrays, rounded = {}, []
    with located(f"{Path(path)}: tensors: {tensors}"):
        _check_is_file(tensors)
        saved = read_arrays(tensors, job.inputs, expected)
        for name, spec in (job.inputs | expected).items():
            if name not in saved:
                continue
            with located(f"array '{name}'"):
                values = saved.pop(name)
                arrays[name], inexact = fitted(values, spec.dtype)
                if name in job.operation.constrained:
                    job.operation.check_input(job, name, arrays[name])
                check_own_input(job, name, arrays[name])
                if inexact.any():
                    if name in expected:
                        raise JobError(f"{first_of(values, inexact)} is not exact in {spec.dtype}, the result's type")
                    rounded.append(
                        f"{np.count_nonzero(inexact):,} of {inexact.size:,} values of {name} to {spec.dtype}"
                    )
    inputs = {name: arrays[name] for name in job.inputs}
    expect = {key: arrays[name] for key, name in names.items() if name in arrays}
    notices = (f"{tensors}: rounded {', '.join(rounded)}",) if rounded else ()
    return JobFile(job, inputs, expect, tensors, notices)


def save_job(path: str | PathLike[str], job: Job, arrays: Mapping[str, Array] | None = None, comment: str = "") -> None:
    """Write a job file and, beside it, an `.npz` of `arrays`: the inputs, and `expect` or `expect_mask` if wanted."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    keys = {"version": FORMAT_VERSION, **({"device": job.own.device} if job.own else {}), **job_keys(job)}
    if arrays is not None:
        tensors = path.with_suffix(".npz")
        members: dict[str, Any] = dict(arrays)
        np.savez(tensors, **members)
        keys["tensors"] = tensors.name
    lines = [f"# {''.join(filter(str.isprintable, line.expandtabs()))}".rstrip() for line in comment.splitlines()]
    # tomli_w would spread each list over several lines.
    for name, value in keys.items():
        lines.append(f"{name} = {value}" if isinstance(value, list) else tomli_w.dumps({name: value}).rstrip())
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")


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
