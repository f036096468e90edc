"""Holds a device's registers to their description: the values after a reset, and each bit by itself."""

from collections.abc import Callable, Iterable

import numpy as np

from convdv.core.errors import CheckError

from .access import Registers
from .description import Field, Register

_CYCLES_PER_ACCESS = 100


class RegisterChecks:
    """Runs the checks on a device that has just been reset, and in which nothing is set up.

    Args:
        registers: The device's registers.
        launching: The addresses at which a write starts a launch, which are left alone.
    """

    def __init__(self, registers: Registers, launching: Iterable[int | None]) -> None:
        self._access = registers
        self._tested = [register for register in registers.description.registers.values() if register.is_tested]
        self._readable = [register for register in self._tested if _mask(register, lambda field: field.is_compared)]
        skipped = set(launching)
        # A register in which a write stores nothing is not written, unless it ignores writes altogether.
        self._bashed = [
            register
            for register in self._readable
            if register.address not in skipped
            and any(field.is_storage for field in register.fields)
            == any(field.is_writable for field in register.fields)
        ]

    @property
    def cycles(self) -> int:
        """More cycles than either check takes on a bus without stalls."""
        return _CYCLES_PER_ACCESS * sum(16 * register.size + 12 for register in self._tested)

    async def reset_values(self) -> None:
        """Each field that has a reset value must read so."""
        for register in self._readable:
            word = sum(field.reset or 0 for field in register.fields)
            await self._expect(register, word, lambda field: field.reset is not None, "after a reset")

    async def bits(self, rng: np.random.Generator) -> None:
        """Each stored bit must take both values by itself, no write may change another, and none another register."""
        first = {register.path: await self._access.read_word(register.path) for register in self._readable}
        for register in self._bashed:
            bits = 8 * register.size
            for word in (*(1 << bit for bit in range(bits)), (1 << bits) - 1, 0):
                held = await self._write(register, word, first[register.path])
                await self._expect(register, held, _is_predictable, f"after a write of {word:#x}")
            await self._write(register, first[register.path], first[register.path])

        # All are written before any is read, so two that share an address or a bit show.
        noise = {register.path: int.from_bytes(rng.bytes(register.size)) for register in self._bashed}
        for flip in (0, -1):
            expected = dict(first)
            for register in self._bashed:
                expected[register.path] = await self._write(register, noise[register.path] ^ flip, first[register.path])
            for register in self._readable:
                await self._expect(register, expected[register.path], _is_predictable, "after writes to all registers")

    async def _write(self, register: Register, word: int, before: int) -> int:
        """Write a word to all bits but those that would set something off, and return what must then be read."""
        active = [field for field in register.fields if field.is_writable and not field.is_storage]
        free = (1 << 8 * register.size) - 1 - sum(field.mask for field in active)
        await self._access.write_word(register.path, word & free | sum(field.inert for field in active))
        stored = _mask(register, lambda field: field.is_storage)
        return word & stored | before & ~stored

    async def _expect(self, register: Register, word: int, is_known: Callable[[Field], bool], when: str) -> None:
        found = await self._access.read_word(register.path)
        for field in register.fields:
            if field.is_compared and is_known(field) and (found ^ word) & field.mask:
                got, wanted = ((value & field.mask) >> field.shift for value in (found, word))
                raise CheckError(
                    f"{when}, {register.path}.{field.name} reads {got:#x} and not {wanted:#x} ({field.place})",
                    "register",
                )


def _is_predictable(field: Field) -> bool:
    return field.is_steady and field.is_storage == field.is_writable


def _mask(register: Register, holds: Callable[[Field], bool]) -> int:
    return sum(field.mask for field in register.fields if holds(field))
