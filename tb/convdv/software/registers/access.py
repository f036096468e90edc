"""Reads and writes registers by name, in the simulator."""

from collections.abc import Callable
from typing import Any

from convdv.core.errors import suggest

from .description import Description, Register

_WORD_BYTES = 4


class Registers:
    """What the name of a `RegisterMap` gives in the simulator. A register goes by its path, such as `queue[1].head`."""

    def __init__(self, description: Description, host: Callable[[], Any]) -> None:
        self.description = description
        self._host = host

    def address(self, path: str) -> int:
        """Return a register's address on the bus."""
        return self._register(path).address

    async def read(self, path: str) -> dict[str, int]:
        """Read a register, and return its fields by name."""
        word = await self.read_word(path)
        return {field.name: (word & field.mask) >> field.shift for field in self._register(path).fields}

    async def write(self, path: str, /, **fields: int) -> None:
        """Write a register. A field that is left out gets its reset value, or else the value that has no effect."""
        known = {field.name: field for field in self._register(path).fields if field.is_writable}
        if unknown := sorted(fields.keys() - known.keys()):
            raise ValueError(f"{path} has no field '{unknown[0]}' that can be written{suggest(unknown[0], known)}")
        word = 0
        for name, field in known.items():
            placed = int(fields[name]) << field.shift if name in fields else field.inert
            if placed & ~field.mask:
                raise ValueError(f"{fields[name]} does not fit in {path}.{name}")
            word |= placed
        await self.write_word(path, word)

    async def read_word(self, path: str) -> int:
        """Read all bits of a register."""
        register = self._register(path)
        if register.size == _WORD_BYTES:
            return int(await self._host().read_dword(register.address))
        return int.from_bytes((await self._host().read(register.address, register.size)).data, "little")

    async def write_word(self, path: str, word: int) -> None:
        """Write all bits of a register."""
        register = self._register(path)
        if register.size == _WORD_BYTES:
            await self._host().write_dword(register.address, word)
        else:
            await self._host().write(register.address, int(word).to_bytes(register.size, "little"))

    def _register(self, path: str) -> Register:
        registers = self.description.registers
        if path not in registers:
            raise ValueError(f"{self.description.name} has no register '{path}'{suggest(path, registers)}")
        return registers[path]
