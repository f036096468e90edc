"""Reads a job's `.npz`. Names, shapes and types are checked from the headers before any data is loaded."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from numpy.lib import format as npy

from convdv_golden.errors import JobError, did_you_mean, located
from convdv_golden.numbers.formats import Array
from convdv_golden.tensors.fitting import check_shape_and_type
from convdv_golden.tensors.layouts import TensorSpec

_MAX_HEADER_BYTES = 1 << 14
_DESCR_BYTES = 64  # a header names its type within so many
_MAX_CAUSE_LENGTH = 200
_WHEN_READ = {"prior": "beta is not 0", "bias": "bias = true"}


def read_arrays(path: Path, required: Mapping[str, TensorSpec], optional: Mapping[str, TensorSpec]) -> dict[str, Array]:
    """Return the arrays as they were saved. Nothing is unpickled."""
    specs = {**required, **optional}
    with _decoding("is not a readable .npz file"):
        archive = zipfile.ZipFile(path)
    with archive:
        members = {member.removesuffix(".npy"): member for member in archive.namelist()}
        if len(members) < len(archive.namelist()):
            raise JobError("holds two arrays of one name")
        _check_names(list(members), required, specs)
        for name, member in members.items():
            with located(f"array '{name}'"), _decoding("is damaged"), archive.open(member) as stream:
                _check_header(stream.read(_MAX_HEADER_BYTES), specs[name])
        arrays = {}
        for name, member in members.items():
            with located(f"array '{name}'"), _decoding("is damaged"), archive.open(member) as stream:
                arrays[name] = npy.read_array(stream, allow_pickle=False)
                if stream.read(1):  # reaching the end is also what makes zipfile test the checksum
                    raise JobError("is damaged: it holds more data than its shape says")
    return arrays


def _check_names(names: list[str], required: Mapping[str, TensorSpec], specs: Mapping[str, TensorSpec]) -> None:
    for name in names:
        if name not in specs:
            hint = did_you_mean(name, [known for known in specs if known not in names])
            if name in _WHEN_READ:
                hint = f"; it is read only when {_WHEN_READ[name]}"
            raise JobError(f"array {name!r} is not used by this job, which takes {', '.join(specs)}{hint}")
    for name, spec in required.items():
        if name not in names:
            raise JobError(f"array '{name}' is missing; the job needs it as {spec.dtype} {list(spec.shape)}")


def _check_header(start: bytes, spec: TensorSpec) -> None:
    # ml_dtypes' e5m2 is saved as a one-byte float, a type that NumPy cannot parse again.
    if b"'descr': '<f1'" in start[:_DESCR_BYTES]:
        raise JobError("holds raw bytes; if it comes from ml_dtypes, save as float32")
    stream = io.BytesIO(start)
    read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(stream)
    check_shape_and_type(shape, dtype, spec)


@contextmanager
def _decoding(complaint: str) -> Iterator[None]:
    """Turn any exception into a JobError. On damaged bytes, zipfile and NumPy raise a dozen unrelated types."""
    try:
        yield
    except JobError:
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise JobError(f"{complaint}: {cause[:_MAX_CAUSE_LENGTH]}") from error
