"""An HDL module as it looks from outside."""

from typing import NamedTuple


class ModulePort(NamedTuple):
    """One port of a module."""

    name: str
    direction: str  # input, output or inout
    width: int
    unpacked: str = ""  # its dimensions after the name, such as "[0:3]"
    low_index: int = 0  # 2 for [11:2]


class Module(NamedTuple):
    """A module's ports and parameters, once it is elaborated."""

    name: str
    ports: list[ModulePort]
    parameters: dict[str, str]  # their values, for people to read
