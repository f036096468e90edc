"""One transfer on a register bus."""

from typing import NamedTuple

ALL_BYTES = 0b1111


class RegisterAccess(NamedTuple):
    """A read or a write of one word, as it was seen at the pins."""

    is_write: bool
    address: int
    data: int
    strobes: int
    okay: bool
