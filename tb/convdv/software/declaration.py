"""What the declarations of a device's software share."""

import inspect
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from convdv.core.errors import SetupError
from convdv.ports.base import Port

if TYPE_CHECKING:
    from convdv.harness.bench import Bench

FileName = str | os.PathLike[str]


class Software(Port):
    """A class attribute of an adapter that names files, and that reaches the device through a register bus.

    Args:
        bus: The name of the register port, if the device has several.
        base: What is added to each register's address.
    """

    def __init__(self, bus: str | None, base: int) -> None:
        self.bus = bus
        self.base = base
        self.folder = Path()

    def __set_name__(self, owner: type, name: str) -> None:
        # Paths start at the file of the class that declares them, so that a subclass may lie elsewhere.
        self.folder = Path(inspect.getfile(owner)).absolute().parent

    def host_in(self, bench: "Bench", name: str) -> Any:
        """Return the manager of the register bus for the declaration `name`, once all ports are attached."""
        hosts = bench.harness.hosts if bench.harness else []
        if self.bus:
            hosts = [host for host in hosts if host is getattr(bench.device, self.bus, None)]
        if len(hosts) != 1:
            need = f"'{self.bus}' is no register port" if self.bus else "it needs one register port, or bus=NAME"
            raise SetupError(f"{bench.label(name)}: {need}")
        return hosts[0]
