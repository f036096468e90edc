"""Which revision of the registers a copy of the RTL has. An older copy runs the jobs that it always ran."""

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from .register_table import REGISTERS, SINCE

LATEST = max(SINCE.values())


def revision_of(rtl: Path) -> int:
    package = rtl / "common/conv_pkg.sv"
    if not package.is_file():  # the build says what is missing
        return LATEST
    stated = re.search(rb"\bRevision\s*=\s*(\d+)", package.read_bytes())
    return int(stated[1]) if stated else 1


@cache
def registers_of(revision: int) -> dict[str, tuple[int, Any]]:
    table = {
        path: (address, [field for field in fields if SINCE.get((path, field[0]), 1) <= revision])
        for path, (address, fields) in REGISTERS.items()
    }
    return {path: register for path, register in table.items() if register[1]}


def setup_fields(revision: int) -> dict[str, Any]:
    """The fields of each register that a start copies."""
    first = REGISTERS["schedule.operation"][0]
    return {path: fields for path, (address, fields) in registers_of(revision).items() if address >= first}


def without_later_fields(setup: Mapping[str, Mapping[str, int]], revision: int) -> dict[str, dict[str, int]]:
    """A field that holds 0 asks for nothing new. Any other stays, so that writing it fails."""
    kept = {
        path: {name: value for name, value in fields.items() if value or SINCE.get((path, name), 1) <= revision}
        for path, fields in setup.items()
    }
    return {path: fields for path, fields in kept.items() if fields}
