"""The buses that convdv comes with."""

from .ahb import AhbPort
from .apb import ApbPort
from .avalon import AvalonPort, AvalonRegisterPort
from .axi4 import Axi4Port
from .axi4.registers import Axi4RegisterPort
from .axi_lite import AxiLitePort
from .base import Port
from .bus import Bus
from .hls import ApControl
from .memory import SHARED_HDL, MemoryPort
from .obi import ObiPort, ObiRegisterPort
from .pins import ClockPin, ResetPin
from .sram import SramPort
from .stream import Stream
from .tcdm import TcdmPort
from .wishbone import WishbonePort, WishboneRegisterPort

BUSES: tuple[type[Bus], ...] = (
    *(Axi4Port, Axi4RegisterPort, AxiLitePort, ApbPort, AhbPort, WishbonePort, WishboneRegisterPort),
    *(AvalonPort, AvalonRegisterPort, ApControl, TcdmPort, ObiPort, ObiRegisterPort, SramPort),
)
"""`convdv init` looks for them in this order, so a bus whose signals include another's comes first."""

PORTS: tuple[type[Port], ...] = (*BUSES, Stream, ClockPin, ResetPin)

BUSES_OF_HAND_WRAPPERS: tuple[type[Bus], ...] = (Axi4Port, AxiLitePort, ApbPort, TcdmPort, ObiPort, SramPort)
MEMORY_PORTS_OF_HAND_WRAPPERS = tuple(bus for bus in BUSES_OF_HAND_WRAPPERS if issubclass(bus, MemoryPort))

HDL = (*SHARED_HDL, *(file for bus in BUSES_OF_HAND_WRAPPERS for file in bus.hdl), *ClockPin.hdl)
"""A wrapper by hand may use any of these modules, so every build with a harness has them all."""
