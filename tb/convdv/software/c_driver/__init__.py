"""A device's own driver in C or C++, which runs in the simulator."""

import os
from collections.abc import Callable, Sequence
from typing import Any

from convdv.core.errors import SetupError
from convdv.device.base import Device
from convdv.software.declaration import FileName, Software

_USER_SPACE = 1 << 47  # a fault above this does not tell its address


class CDriver(Software):
    """Sources in C or C++ that use `convdv.h`. In the simulator its name gives `call` and `pointer`.

    Args:
        *sources: The files. One that ends in `.c` is C, and any other is C++.
        flags: For the compiler, such as `-Iinclude` and `-DNDEBUG`; or a function that gives them for an adapter, so
            that they can follow its `parameters`.
        mapped: The addresses at which the driver reaches registers through pointers.
        bus: The name of the register port, if the device has several.
        base: What is added to each register address that the driver gives. It may be negative.
        interrupt: The name of the pin that the driver waits for, if the device has several.
    """

    def __init__(
        self,
        *sources: FileName,
        flags: Sequence[FileName] | Callable[[Any], Sequence[FileName]] = (),
        mapped: range = range(0),
        bus: str | None = None,
        base: int = 0,
        interrupt: str | None = None,
    ) -> None:
        super().__init__(bus, base)
        if not (sources and all(isinstance(source, str | os.PathLike) for source in sources)):
            raise ValueError("a CDriver needs one or more files, each as an argument of its own")
        if not (isinstance(mapped, range) and mapped.step == 1 and 0 <= mapped.start <= mapped.stop <= _USER_SPACE):
            raise ValueError(f"mapped must be a range of addresses below {_USER_SPACE:#x}, not {mapped!r}")
        self.sources = sources
        self._flags = flags if callable(flags) else _as_flags(flags)
        self.mapped = mapped
        self.interrupt = interrupt

    def flags_for(self, device: Device) -> list[str]:
        """Return the compiler's flags for an adapter, which has its parameters."""
        if not callable(self._flags):
            return self._flags
        try:
            return _as_flags(self._flags(device))
        except Exception as error:
            raise SetupError(f"the function that gives a CDriver's flags failed: {error!r}") from error

    def attach(self, name: str, bench: Any) -> object:
        from .agent import Driver  # only a simulator needs cocotb

        return bench.add_agent(Driver(name, self, bench))


def _as_flags(flags: Sequence[FileName]) -> list[str]:
    if isinstance(flags, str):
        raise ValueError(f"flags must be a list, not {flags!r}")
    return [os.fspath(flag) for flag in flags]
