"""A job's tensors as $readmemh files, in the job's layouts."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from convdv.core.cases import Arrays
from convdv.core.errors import SetupError
from convdv_golden import Job, Role, byte_roles, job_keys, pack

FORMAT_VERSION = 1


def remove_images(folder: Path) -> None:
    """Those that the folder's index.json names."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        index = json.loads((folder / "index.json").read_bytes())
        if index["version"] == FORMAT_VERSION and index["job"] and index["word_bytes"]:
            for name in (*index["files"], "index.json"):
                (folder / Path(name).name).unlink(missing_ok=True)


def write_images(folder: Path, job: Job, arrays: Arrays, word_bytes: int) -> None:
    """`arrays` holds the inputs and the results."""
    stems = [*job.inputs, *(f"{kind}_{key}" for key in job.results for kind in ("expect", "care"))]
    for path in (folder / "index.json", *(folder / f"{stem}.hex" for stem in stems)):
        if path.exists():
            raise SetupError(f"{path}: would be overwritten, and convdv did not write it; choose another --out")
    folder.mkdir(parents=True, exist_ok=True)
    files = {}
    for key, spec in (job.inputs | job.results).items():
        memory = np.zeros(spec.nbytes, np.uint8)
        pack(arrays[key], spec, memory)
        images = {f"{key}.hex": memory}
        if key in job.results:
            care = np.where(byte_roles(spec) == Role.ELEMENT, np.uint8(0xFF), np.uint8(0))
            images = {f"expect_{key}.hex": memory, f"care_{key}.hex": care}
        for name, image in images.items():
            words = _write_hex(folder / name, image, word_bytes)
            files[name] = {"words": words, "shape": spec.shape, "dtype": spec.dtype, "layout": spec.layout}
    index = {"version": FORMAT_VERSION, "job": job_keys(job), "word_bytes": word_bytes, "files": files}
    (folder / "index.json").write_text(json.dumps(index, indent=1) + "\n")


def _write_hex(path: Path, memory: NDArray[np.uint8], word_bytes: int) -> int:
    """The lowest address is the low byte of the first word."""
    words = np.pad(memory, (0, -memory.size % word_bytes)).reshape(-1, word_bytes)
    path.write_text(words[:, ::-1].tobytes().hex("\n", word_bytes) + "\n")
    return len(words)
