"""A device's own driver in C or C++, which runs in the simulator."""

import os
from collections.abc import Sequence
from typing import Any

from convdv.software.declaration import FileName, Software


class CDriver(Software):
    """Sources in C or C++ that use `convdv.h`. In the simulator its name gives `call` and `pointer`.

    Args:
        *sources: The files. One that ends in `.c` is C, and any other is C++.
        flags: For the compiler, such as `-Iinclude` and `-DNDEBUG`.
        bus: The name of the register port, if the device has several.
        base: What is added to each register address that the driver gives. It may be negative.
        interrupt: The name of the pin that the driver waits for, if the device has several.
    """

    def __init__(
        self,
        *sources: FileName,
        flags: Sequence[FileName] = (),
        bus: str | None = None,
        base: int = 0,
        interrupt: str | None = None,
    ) -> None:
        super().__init__(bus, base)
        if not (sources and all(isinstance(source, str | os.PathLike) for source in sources)):
            raise ValueError("a CDriver needs one or more files, each as an argument of its own")
        if isinstance(flags, str):
            raise ValueError(f"flags must be a list, not {flags!r}")
        self.sources = sources
        self.flags = [os.fspath(flag) for flag in flags]
        self.interrupt = interrupt

    def attach(self, name: str, bench: Any) -> object:
        from .agent import Driver  # only a simulator needs cocotb

        return bench.add_agent(Driver(name, self, bench))
