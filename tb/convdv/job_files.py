"""Job files as cases: finding them, naming them, and the conditions under which they run."""

import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from convdv_golden import load_job

from .cases import Case, Conditions
from .devices import Device
from .errors import SetupError
from .timing import random_timing


class FileRecipe(NamedTuple):
    name: str
    path: Path
    conditions: Conditions

    def load(self, device: Device) -> Case:
        loaded = load_job(self.path)
        return Case(self.name, loaded.job, loaded.inputs, loaded.expect, self.conditions)


def find_job_files(arguments: Sequence[Path], out: Path) -> dict[str, Path]:
    """Each job's name and file. What an earlier run saved below `out` is no job of a folder around it."""
    found: dict[str, Path] = {}
    failures = (out / "failures").resolve()
    for argument in arguments:
        pairs = [(argument.stem, argument)]
        if argument.is_dir():
            below = sorted(path for path in argument.rglob("*") if path.suffix.lower() == ".toml" and not path.is_dir())
            if not argument.resolve().is_relative_to(failures):
                below = [path for path in below if not path.resolve().is_relative_to(failures)]
            if not below:
                raise SetupError(f"{argument}: holds no job files (*.toml)")
            pairs = [(path.relative_to(argument).with_suffix("").as_posix(), path) for path in below]
        for name, path in pairs:
            if name in found:
                raise SetupError(f"two jobs are named '{name}', {found[name]} and {path}; their results would collide")
            found[name] = path
    return found


def stalled(name: str, seed: int) -> Conditions:
    """Random bus timing and addresses, which do not depend on the other jobs of the run."""
    rng = np.random.default_rng([seed, zlib.crc32(name.encode(errors="surrogateescape"))])
    return Conditions(int(rng.integers(1 << 32)), random_timing(rng), alignment=4)
