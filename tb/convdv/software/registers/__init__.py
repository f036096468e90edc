"""A device's registers, from its SystemRDL file."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from convdv.software.declaration import FileName, Software

if TYPE_CHECKING:
    from .description import Description


class RegisterMap(Software):
    """The registers that a SystemRDL file describes.

    In the simulator its name gives `read` and `write` by name. A `CDriver` gets them as a header, and the device gets
    the tests `register_reset` and `register_bits`.

    Args:
        *files: The SystemRDL files, each after those that it uses.
        top: The name of the `addrmap`, if that is not the last one.
        bus: The name of the register port, if the device has several.
        base: The address at which the map starts on that bus.
    """

    scenarios = ("register_reset", "register_bits")

    def __init__(self, *files: FileName, top: str | None = None, bus: str | None = None, base: int = 0) -> None:
        super().__init__(bus, base)
        if not files:
            raise ValueError("a RegisterMap needs a SystemRDL file")
        self.files = files
        self.top = top

    @cached_property
    def description(self) -> "Description":
        """What the files say. They are read when this is first asked for."""
        from .description import read_description  # slow to import

        return read_description([self.folder / file for file in self.files], self.top, self.base)

    def attach(self, name: str, bench: Any) -> object:
        from .access import Registers

        return Registers(self.description, lambda: self.host_in(bench, name))
