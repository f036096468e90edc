"""Hashes that tell whether two processes would simulate the same thing."""

import hashlib
from dataclasses import replace
from pathlib import Path

import numpy as np

import convdv_golden

from .bench import Bench
from .data_files import data_files
from .parameters import literal
from .snapshot import Snapshot, read_source, take_snapshot

PACKAGE = Path(__file__).resolve().parent.parent
_CODE = (".py", ".sv", ".svh", ".cpp", ".h", ".vlt")


def design_snapshot(bench: Bench) -> Snapshot:
    """The files that are compiled, and the adapter."""
    spec = bench.build_spec()
    return take_snapshot((*spec.sources, *filter(None, [bench.device])), spec.flags)


def design_data(bench: Bench, snapshot: Snapshot) -> dict[str, Path]:
    """The files that the design may read as it runs, in any configuration."""
    values = [literal(*item) for config in bench.load_device().configs.values() for item in config.items()]
    return data_files(snapshot, values, bench.data_folders())


def design_digest(bench: Bench) -> str:
    """Of the sources and their data. The same wherever those files lie."""
    snapshot = design_snapshot(bench)
    data = {f"data/{name}": read_source(path) for name, path in design_data(bench, snapshot).items()}
    return replace(snapshot, contents=snapshot.contents | data).digest


def bench_digest() -> str:
    """Of convdv's own code. NumPy's version counts too, since a seed's values may change with it."""
    digest = hashlib.sha256(np.__version__.encode())
    for package in (PACKAGE, Path(convdv_golden.__file__).parent):
        for path in sorted(path for path in package.rglob("*") if path.suffix in _CODE and path.is_file()):
            digest.update(path.relative_to(package).as_posix().encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
