"""Drives a pyuvm register model over AXI4-Lite or APB."""

from collections.abc import Mapping, Sequence
from typing import Any

from cocotbext.axi import AxiResp
from pyuvm import (
    uvm_access_e,
    uvm_agent,
    uvm_driver,
    uvm_reg,
    uvm_reg_adapter,
    uvm_reg_bus_op,
    uvm_sequence_item,
    uvm_sequencer,
    uvm_status_e,
)

from convdv.core.errors import CheckError

from .model import RegisterTable, register_model
from .monitor import RegisterMonitor, RegisterPredictor

Fields = Mapping[str, int]


class RegisterItem(uvm_sequence_item):
    """One access. `data` is None for a read, until the driver fills it in."""

    def __init__(self, address: int, data: int | None) -> None:
        super().__init__("access")
        self.address = address
        self.data = data
        self.okay = False


class RegisterAdapter(uvm_reg_adapter):
    def reg2bus(self, rw: uvm_reg_bus_op) -> RegisterItem:
        return RegisterItem(rw.addr, rw.data if rw.kind == uvm_access_e.UVM_WRITE else None)

    def bus2reg(self, bus_item: RegisterItem, rw: uvm_reg_bus_op) -> None:
        rw.data = bus_item.data
        rw.status = uvm_status_e.UVM_IS_OK if bus_item.okay else uvm_status_e.UVM_NOT_OK


class RegisterDriver(uvm_driver):
    bus: Any

    async def run_phase(self) -> None:
        while True:
            item = await self.seq_item_port.get_next_item()
            if item.data is None:
                response = await self.bus.read(item.address, 4)
                item.data = int.from_bytes(response.data, "little") if response else 0
            else:
                response = await self.bus.write(item.address, item.data.to_bytes(4, "little"))
            item.okay = response is not None and response.resp == AxiResp.OKAY  # a reset leaves no response
            self.seq_item_port.item_done()


class RegisterAgent(uvm_agent):
    """A pyuvm register model on a register bus, with a mirror that follows every access.

    Registers go by their path in the model, such as `schedule.rows`, and their values by field.
    """

    def configure(self, table: RegisterTable, bus: Any) -> None:
        """Give the agent its registers and its bus. Call this right after `create`.

        Args:
            table: For each register's path, its address and its fields.
            bus: What the name of an `AxiLitePort` or an `ApbPort` gives in the simulator.
        """
        self.model = register_model(table)
        self.bus = bus
        self.by_path: dict[str, uvm_reg] = {register.get_name(): register for register in self.model.get_registers()}
        self._addresses = {path: address for path, (address, _) in table.items()}
        self._fields = {
            path: {field.get_name(): (field.get_lsb_pos(), 1 << field.get_n_bits()) for field in register.get_fields()}
            for path, register in self.by_path.items()
        }

    def build_phase(self) -> None:
        self.sequencer = uvm_sequencer.create("sequencer", self)
        self.driver = RegisterDriver.create("driver", self)
        self.monitor = RegisterMonitor.create("monitor", self)
        self.predictor = RegisterPredictor.create("predictor", self)
        self.driver.bus = self.monitor.bus = self.bus
        self.predictor.model = self.model

    def connect_phase(self) -> None:
        self.driver.seq_item_port.connect(self.sequencer.seq_item_export)
        self.model.get_default_map().set_sequencer(self.sequencer, RegisterAdapter.create("adapter"))
        self.monitor.observed.connect(self.predictor.analysis_export)

    async def write(self, path: str, fields: Fields) -> None:
        """Write a register. A field that is left out is 0."""
        await self.write_word(path, self._word(path, fields))

    async def read(self, path: str) -> dict[str, int]:
        """Read a register, and return its fields by name."""
        word = await self.read_word(path)
        return {name: (word >> position) % limit for name, (position, limit) in self._fields[path].items()}

    async def update(self, values: Mapping[str, Fields]) -> None:
        """Write the registers that do not hold these values yet."""
        words = {path: self._word(path, fields) for path, fields in values.items()}
        changed = {path: word for path, word in words.items() if word != self.by_path[path].get_mirrored_value()}
        # These go past the sequencer, which has one access under way at a time. The predictor keeps the mirror.
        await self.bus.write_registers([(self._addresses[path], word) for path, word in changed.items()])

    async def read_words(self, paths: Sequence[str]) -> list[int]:
        """Read all bits of several registers, which is quicker than one at a time."""
        words: list[int] = await self.bus.read_registers([self._addresses[path] for path in paths])
        return words

    async def write_word(self, path: str, word: int) -> None:
        """Write all bits of a register."""
        _check(await self.by_path[path].write(word), f"writing {path}")

    async def read_word(self, path: str) -> int:
        """Read all bits of a register."""
        status, word = await self.by_path[path].read()
        _check(status, f"reading {path}")
        return int(word)

    def _word(self, path: str, fields: Fields) -> int:
        word = 0
        for name, value in fields.items():
            position, limit = self._fields[path][name]
            if not 0 <= value < limit:
                raise ValueError(f"{value} does not fit in {path}.{name}")
            word |= value << position
        return word


def _check(status: uvm_status_e, access: str) -> None:
    if status != uvm_status_e.UVM_IS_OK:
        raise CheckError(f"{access} got an error response", "device_error")
