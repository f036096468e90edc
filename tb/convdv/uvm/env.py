"""The UVM environment and the one cocotb test, which runs whatever cases the parent process has ordered."""

from typing import Any

import cocotb
from cocotb.triggers import select
from pyuvm import ConfigDB, uvm_env, uvm_root, uvm_sequence, uvm_test

from ..agents.base import JobAgent
from ..agents.items import CaseItem
from ..agents.memory.agent import MemoryAgent
from ..agents.stream.agent import StreamAgent
from ..config.adapter import adapter_error
from ..config.channel import Allocated, Link, PhasesDone, connect
from ..core.device import MemoryMappedDevice, StreamingDevice
from .logged_errors import watch_for_errors
from .scoreboard import Scoreboard


class Env(uvm_env):
    def build_phase(self) -> None:
        self.link: Link = ConfigDB().get(self, "", "link")
        sim_config = self.link.request.sim_config
        self.device = sim_config.load_device()
        self.device.dut = cocotb.top
        try:
            self.agent = self._agent()
        except Exception as error:  # such as a name that the top module lacks, which no job could get past
            if sim_config.device:
                self.link.send(adapter_error(sim_config.device, error))
            raise
        self.scoreboard = Scoreboard("scoreboard", self, self.link, self.device)

    def _agent(self) -> JobAgent:
        if isinstance(self.device, MemoryMappedDevice):
            in_python = self.link.request.sim_config.memory == "python"
            return MemoryAgent("agent", self, self.device, in_python, lambda at: self.link.send(Allocated(at)))
        assert isinstance(self.device, StreamingDevice)
        return StreamAgent("agent", self, self.device)

    def connect_phase(self) -> None:
        self.agent.monitor.observed.connect(self.scoreboard.observations)


class CaseSequence(uvm_sequence):
    """Makes each case when its turn comes, so that memory does not grow with their number."""

    def __init__(self, env: Env) -> None:
        super().__init__("cases")
        self._env = env

    async def body(self) -> None:
        for case_spec in self._env.link.request.cases:
            if self._env.scoreboard.failed.is_set():
                return
            item = CaseItem(case_spec.load(self._env.device))
            await self.start_item(item)
            self._env.scoreboard.expect(item.case)
            await self.finish_item(item)


class CasesTest(uvm_test):
    def build_phase(self) -> None:
        self.env = Env("env", self)

    async def run_phase(self) -> None:
        self.raise_objection()
        sequence = CaseSequence(self.env).start(self.env.agent.sequencer)
        await select(sequence, self.env.scoreboard.failed.wait())
        self.drop_objection()


@cocotb.test()
async def cases(dut: Any) -> None:
    logged_errors, link = watch_for_errors(), connect()
    ConfigDB().set(None, "*", "logged_errors", logged_errors)
    ConfigDB().set(None, "*", "link", link)
    await uvm_root().run_test(CasesTest, keep_singletons=True)
    # Or the log would end in cocotb's PASS.
    if failure := uvm_root().uvm_test_top.env.scoreboard.failure:
        raise AssertionError(failure.summary)
    if logged_errors:
        raise AssertionError(logged_errors[0])
    link.send(PhasesDone())
