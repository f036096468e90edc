"""Observes register accesses at the pins, and keeps a model's mirror in step with them."""

from collections import deque
from typing import Any

import cocotb
from cocotb.triggers import RisingEdge
from cocotbext.axi import AxiLiteMaster, AxiResp
from pyuvm import uvm_analysis_port, uvm_monitor, uvm_predict_e, uvm_reg_block, uvm_subscriber

from .access import RegisterAccess
from .apb import ApbMaster

_ALL_BYTES = 0b1111


class RegisterMonitor(uvm_monitor):
    """Writes a `RegisterAccess` to `observed` at each response, whoever asked for it.

    Verilator polls every signal that Python waits on. So the manager's queues wake this monitor, which then reads
    the pins at each clock edge until nothing is in flight.
    """

    bus: AxiLiteMaster | ApbMaster

    def build_phase(self) -> None:
        self.observed = uvm_analysis_port("observed", self)

    async def run_phase(self) -> None:
        if isinstance(self.bus, ApbMaster):  # its host samples the pins
            self.bus.observers.append(self.observed.write)
            return
        write, read = self.bus.write_if, self.bus.read_if
        cocotb.start_soon(self._watch(read.r_channel, (read.ar_channel, "araddr")))
        await self._watch(write.b_channel, (write.aw_channel, "awaddr"), (write.w_channel, "wdata", "wstrb"))

    async def _watch(self, response: Any, *requests: tuple[Any, ...]) -> None:
        """Each request is a channel, and the names of its signals to record."""
        busy, edge, pins = requests[0][0].active_event, RisingEdge(response.clock), response.bus
        reset_n = pins._entity.rst_ni
        accepted = [deque[list[int]]() for _ in requests]
        while True:
            if not (busy.is_set() or any(accepted)):
                await busy.wait()
            await edge
            for queue, (channel, *names) in zip(accepted, requests, strict=True):
                if _fires(channel):
                    queue.append([int(getattr(channel.bus, name).value) for name in names])
            if not reset_n.value:
                for queue in accepted:
                    queue.clear()
            elif all(accepted) and _fires(response):
                address, *written = (value for queue in accepted for value in queue.popleft())
                data, strobes = written or (int(pins.rdata.value), _ALL_BYTES)
                okay = int((pins.bresp if written else pins.rresp).value) == AxiResp.OKAY
                self.observed.write(RegisterAccess(bool(written), address & ~3, data, strobes, okay))


def _fires(channel: Any) -> bool:
    return bool(channel.valid.value and channel.ready.value)


class RegisterPredictor(uvm_subscriber):
    """In place of uvm_reg_predictor, which pyuvm 5 does not implement."""

    model: uvm_reg_block

    def connect_phase(self) -> None:
        self._map = self.model.get_default_map()
        self._by_address = {register.get_address(): register for register in self.model.get_registers()}

    def write(self, access: RegisterAccess) -> None:
        if not access.okay or (register := self._by_address.get(access.address)) is None:
            return
        kind = uvm_predict_e.UVM_PREDICT_WRITE if access.is_write else uvm_predict_e.UVM_PREDICT_READ
        if access.strobes == _ALL_BYTES:
            register.predict(access.data, kind=kind, map=self._map)
            return
        # pyuvm's byte enables take or leave a whole field, and a field may span several bytes.
        before = register.get_mirrored_value()
        register.predict(access.data, kind=kind, map=self._map)
        strobed = sum(0xFF << 8 * lane for lane in range(4) if access.strobes >> lane & 1)
        register.predict(register.get_mirrored_value() & strobed | before & ~strobed)
