"""Observes register accesses at the pins, and keeps a model's mirror in step with them."""

from pyuvm import uvm_analysis_port, uvm_door_e, uvm_monitor, uvm_predict_e, uvm_reg_block, uvm_reg_item, uvm_subscriber

from .access import ALL_BYTES, RegisterAccess
from .host import RegisterHost


class RegisterMonitor(uvm_monitor):
    """Writes a `RegisterAccess` to `observed` at each response, whoever asked for it."""

    bus: RegisterHost

    def build_phase(self) -> None:
        self.observed = uvm_analysis_port("observed", self)

    async def run_phase(self) -> None:
        self.bus.observe(self.observed.write)


class RegisterPredictor(uvm_subscriber):
    """Updates the mirror at each access. It stands for uvm_reg_predictor, which pyuvm 5 does not implement."""

    model: uvm_reg_block

    def connect_phase(self) -> None:
        # `uvm_reg.predict` would make an item for each access, which takes as long as the prediction.
        self._item = uvm_reg_item()
        self._item.set_door(uvm_door_e.UVM_FRONTDOOR)
        self._item.set_map(self.model.get_default_map())
        self._by_address = {register.get_address(): register for register in self.model.get_registers()}

    def write(self, access: RegisterAccess) -> None:
        if not access.okay or (register := self._by_address.get(access.address)) is None:
            return
        kind = uvm_predict_e.UVM_PREDICT_WRITE if access.is_write else uvm_predict_e.UVM_PREDICT_READ
        self._item.set_value(access.data)
        if access.strobes == ALL_BYTES:
            register.do_predict(self._item, kind)
            return
        # pyuvm's byte enables take or leave a whole field, and a field may span several bytes.
        before = register.get_mirrored_value()
        register.do_predict(self._item, kind)
        strobed = sum(0xFF << 8 * lane for lane in range(4) if access.strobes >> lane & 1)
        register.predict(register.get_mirrored_value() & strobed | before & ~strobed)
