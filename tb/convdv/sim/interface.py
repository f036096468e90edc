"""What convdv asks of a simulator."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class BuildSpec:
    """What to compile.

    `sources` are HDL, `.vlt` and C++ files, in order. A header that they include is listed there too, or lies in a
    folder that `flags` names with `+incdir+`, `-I` or `-y`. `main` is a C++ main program; without it, cocotb drives.
    `stock` builds as cocotb's own runner does, for comparison: its main loop, every signal public, and `-Os`.
    """

    top: str
    sources: tuple[Path, ...]
    parameters: Mapping[str, int | str] = field(default_factory=dict)
    flags: tuple[str, ...] = ()
    waves: bool = False
    coverage: bool = False
    main: Path | None = None
    stock: bool = False
