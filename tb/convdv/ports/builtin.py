"""The buses that convdv comes with."""

from .apb import ApbPort
from .axi4 import Axi4Port
from .axi_lite import AxiLitePort
from .base import Port
from .bus import Bus
from .memory import SHARED_HDL, MemoryPort
from .obi import ObiPort
from .pins import ClockPin, ResetPin
from .sram import SramPort
from .stream import Stream
from .tcdm import TcdmPort

BUSES: tuple[type[Bus], ...] = (Axi4Port, AxiLitePort, ApbPort, TcdmPort, ObiPort, SramPort)
"""`convdv init` looks for them in this order, so a bus whose signals include another's comes first."""

MEMORY_PORTS = tuple(bus for bus in BUSES if issubclass(bus, MemoryPort))
PORTS: tuple[type[Port], ...] = (*BUSES, Stream, ClockPin, ResetPin)

HDL = (*SHARED_HDL, *(file for port in PORTS for file in port.hdl))
"""A wrapper by hand may use any of these modules, so every build with a harness has them all."""
