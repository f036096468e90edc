"""One transfer on a register bus."""

from typing import NamedTuple


class RegisterAccess(NamedTuple):
    is_write: bool
    address: int
    data: int
    strobes: int
    okay: bool
