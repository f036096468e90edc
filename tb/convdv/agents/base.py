"""An agent: a sequencer, a driver that says when a job has ended, and a monitor that reports what came of it."""

from pyuvm import uvm_agent, uvm_component, uvm_driver, uvm_sequencer, uvm_subscriber

from ..core.device import Device


class JobAgent(uvm_agent):
    driver: uvm_driver
    monitor: uvm_subscriber

    def __init__(self, name: str, parent: uvm_component, device: Device) -> None:
        super().__init__(name, parent)
        self.sequencer = uvm_sequencer("sequencer", self)
        device.connect(self)

    def connect_phase(self) -> None:
        self.driver.seq_item_port.connect(self.sequencer.seq_item_export)
        self.driver.ended.connect(self.monitor.analysis_export)
