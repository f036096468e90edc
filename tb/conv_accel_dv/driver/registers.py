"""Gives names to the columns of the generated register table."""

from collections.abc import Mapping
from typing import NamedTuple

from .register_table import REGISTERS

REGISTER_BYTES = 4
REGISTER_BITS = 32

Values = dict[str, int]
"""The values of one register's fields, by name."""

Setup = dict[str, Values]
"""The values of several registers, by their paths in conv_accel_regs.rdl."""


class Field(NamedTuple):
    """Describes one field of a register."""

    name: str
    width: int
    position: int
    access: str  # RO, RW or W1C
    is_volatile: bool
    reset: int

    @property
    def mask(self) -> int:
        """Return a word in which the field's bits are set."""
        return ((1 << self.width) - 1) << self.position


ADDRESSES = {path: address for path, (address, _) in REGISTERS.items()}
FIELDS = {path: [Field(*field) for field in fields] for path, (_, fields) in REGISTERS.items()}
# The registers that a start copies.
SETUP_FIELDS = {path: fields for path, fields in FIELDS.items() if ADDRESSES[path] >= ADDRESSES["schedule.operation"]}


def word_of(path: str, values: Mapping[str, int]) -> int:
    """Return a register's word with these values, and zeros in its other fields."""
    return sum(int(values.get(field.name, 0)) << field.position for field in FIELDS[path])
