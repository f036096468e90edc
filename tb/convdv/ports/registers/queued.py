"""What the register buses on `convdv_transfer_queue` share. Their data may have any width from 8 to 1024 bits."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

from convdv.core.timing import BusTiming, Delays
from convdv.ports.base import Behaviour, Bench
from convdv.ports.bus import widest
from convdv.ports.naming import Signal
from convdv.ports.wiring import Wiring

from . import RegisterPort

QUEUE_HDL = Path(__file__).with_name("convdv_transfer_queue.sv")
SHARED_BUS = Behaviour("shared_bus", "transfers to other subordinates on the register bus", chance=0.5)
_WORD_SIZES = tuple(1 << power for power in range(8))


class QueuedPort(RegisterPort):
    """The base class of these buses. A subclass gives `module`, and the `connections` of its instance."""

    module: ClassVar[str]
    title: ClassVar[str]  # in messages
    has_strobes: ClassVar[bool] = True  # without them, a transfer is of a power of two of bytes, and is aligned

    data_roles = ("wdata", "rdata")
    behaviours: ClassVar[tuple[Behaviour, ...]] = (
        Behaviour("register_gaps", "idle cycles between register transfers", chance=0.5),
        Behaviour("posted_writes", "register transfers back to back, behind writes that return at once"),
    )
    checks: ClassVar = {
        **RegisterPort.checks,
        "idle_answers": "answers on a register bus while no transfer waits",
        "posted_writes": "register writes that return before their answer",
        "shared_bus": "transfers to other subordinates on a register bus",
    }

    def __init__(self, prefix: str = "", *, word_addressed: bool = False, **options: Any) -> None:
        super().__init__(prefix, **options)
        self.counts_bytes = not word_addressed

    @classmethod
    def delays(cls, timing: BusTiming) -> Delays:
        return Delays(register_access=int(bool(timing.behaviour("register_gaps"))))

    @classmethod
    def describe(cls, signals: Mapping[str, Signal]) -> Iterator[str]:
        yield f"{widest(signals, *cls.address_roles)} bits of address, {widest(signals, *cls.data_roles)} of data"

    def connections(self, wiring: Wiring, address_bits: int, word_bytes: int) -> dict[str, str]:
        """Return the connections of the module's instance."""
        raise NotImplementedError

    def parameters(self, wiring: Wiring) -> dict[str, object]:
        """Return the module's parameters, besides its widths."""
        return {}

    def drive_address(self, wiring: Wiring, address_bits: int, word_bytes: int) -> str:
        """Return a wire for the byte address, from which the device gets its own."""
        if self.counts_bytes:
            return wiring.drive("addr", address_bits)
        wire = f"{wiring.name}_byte_address"
        wiring.wrapper.lines.append(f"logic [{address_bits - 1}:0] {wire};")
        wiring.assign("addr", f"{wiring.width('addr')}'({wire} / {word_bytes})")
        return wire

    def connect(self, wiring: Wiring) -> None:
        data_bits = wiring.width(*self.data_roles)
        word_bytes = next((size for size in _WORD_SIZES if 8 * size >= data_bits), None)
        if not word_bytes:
            raise wiring.error(f"its data has {data_bits} bits, and can have at most {8 * _WORD_SIZES[-1]}")
        address_bits = wiring.width(*self.address_roles)
        if not self.counts_bytes:
            address_bits += word_bytes.bit_length() - 1
        self.check_start_address(wiring, address_bits)
        parameters = {"AddrBits": address_bits, "DataBytes": word_bytes, **self.parameters(wiring)}
        wiring.instance(self.module, parameters, self.connections(wiring, address_bits, word_bytes))
        queue = f"{wiring.name}.u_queue"
        write = (f"{queue}.offers_write", f"{queue}.address_o", f"{queue}.data_o", f"{queue}.strobes_o")
        self.watch_for_start(wiring, *write, word_bytes=word_bytes)

    def attach(self, name: str, bench: Bench) -> object:
        from .queued_host import QueuedHost  # only a simulator needs cocotb

        queue = bench.dut[f"u_{name}"].u_queue
        queue.allows_idle_answers.value = "idle_answers" in bench.waived
        host = QueuedHost(queue, type(self), self.title, self.has_strobes, bench.harness.responses)
        bench.harness.hosts.append(host)
        return host
