"""Writes a job's tensors as $readmemh files, in the job's layouts."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from convdv.core.cases import Arrays
from convdv.core.errors import SetupError
from convdv_golden import Job, Role, TensorSpec, byte_roles, job_keys, pack

FORMAT_VERSION = 1

_INDEX = "index.json"


def remove_images(folder: Path) -> None:
    """Remove the images that the folder's index names, and the index, if convdv wrote that."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        index = json.loads((folder / _INDEX).read_bytes())
        if index["version"] == FORMAT_VERSION and index["job"] and index["word_bytes"]:
            for name in (*index["files"], _INDEX):
                (folder / Path(name).name).unlink(missing_ok=True)


def write_images(folder: Path, job: Job, arrays: Arrays, word_bytes: int) -> None:
    """Write an image of each input, two of each result, and an index. `arrays` holds the inputs and the results."""
    names = [_INDEX, *(f"{key}.hex" for key in job.inputs)]
    for key in job.results:
        names += [f"expect_{key}.hex", f"care_{key}.hex"]
    for path in (folder / name for name in names):
        if path.exists():
            raise SetupError(f"{path}: would be overwritten, and convdv did not write it; choose another --out")

    folder.mkdir(parents=True, exist_ok=True)
    files = {}
    for name, spec, image in _images(job, arrays):
        words = _write_hex(folder / name, image, word_bytes)
        files[name] = {"words": words, "shape": spec.shape, "dtype": spec.dtype, "layout": spec.layout}
    index = {"version": FORMAT_VERSION, "job": job_keys(job), "word_bytes": word_bytes, "files": files}
    (folder / _INDEX).write_text(json.dumps(index, indent=1) + "\n")


def _images(job: Job, arrays: Arrays) -> Iterator[tuple[str, TensorSpec, NDArray[np.uint8]]]:
    """Yield each image with its file's name. A result's second one is a mask of the bytes that must match."""
    for key, spec in (job.inputs | job.results).items():
        image = np.zeros(spec.nbytes, np.uint8)
        pack(arrays[key], spec, image)
        if key in job.results:
            yield f"expect_{key}.hex", spec, image
            yield f"care_{key}.hex", spec, np.where(byte_roles(spec) == Role.ELEMENT, np.uint8(0xFF), np.uint8(0))
        else:
            yield f"{key}.hex", spec, image


def _write_hex(path: Path, image: NDArray[np.uint8], word_bytes: int) -> int:
    """Write a word on each line, with its lowest address in the low byte. Return the number of words."""
    words = np.pad(image, (0, -image.size % word_bytes)).reshape(-1, word_bytes)
    path.write_text(words[:, ::-1].tobytes().hex("\n", word_bytes) + "\n")
    return len(words)
