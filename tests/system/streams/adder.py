"""The average of one element is a copy, which adder.sv makes as (x - offset) + offset. A job's `seed` picks a fault."""

from typing import ClassVar

import numpy as np
from cocotb.triggers import select

from convdv import ClockPin, Estimate, InputStream, OutputStream, ResetPin, Scenario, StreamingDevice, pack, unpack

FAULTS = ("none", "withdraws", "changes", "reads_junk", "keeps_valid", "waits_for_ready", "surplus", "starved", "last")


class Abort(Scenario):
    async def body(self):
        await select(self.context.run(), self.context.wait_cycles(5))
        await self.context.reset()
        await self.context.run()


class Unfinished(Scenario):
    async def body(self):
        await self.context.reset()


class Adder(StreamingDevice):
    top = "adder"
    sources = ("adder.sv",)
    counters: ClassVar = {"only_a": None, "only_b": None}
    scenarios: ClassVar = {"abort": Abort, "unfinished": Unfinished}

    slow = ClockPin("slow_clk", period_ns=17)
    rst = ResetPin("rst_n", active=0)
    a = InputStream("a")
    b = InputStream(data="b", valid="b_valid", ready="b_ready")
    y = OutputStream("y")
    ping = InputStream(data="ping", valid="ping_valid", clock="slow_clk")
    pong = OutputStream(data="pong", valid="pong_valid", clock="slow_clk")

    def connect(self, parent):
        self.dut.fault.value = 0

    def estimate(self, job):
        return Estimate(cycles=1000)

    async def run(self, job, inputs, pauses):
        fault = FAULTS[job.seed]
        self.dut.fault.value = job.seed if job.seed < 6 else 0
        x = pack(inputs["x"].reshape(-1, 12), 8)
        offsets, last = np.array([3**50 * it for it in range(len(x))]), np.arange(len(x)) % 4 == 3
        self.a.send(x - offsets, last=last)
        self.b.send(offsets[:7] if fault == "starved" else offsets)
        self.ping.send([-16, 15, -1])
        assert unpack((await self.pong.receive(3)).data, 5).ravel().tolist() == [-16, 15, -1]
        count = len(x) - (fault == "surplus")
        y = await self.y.receive(count, last=False if fault == "last" else last[:count])
        out = np.resize(unpack(y.data, 8, 12), job.result.shape)
        return {"out": out, "only_a": self.dut.only_a.value, "only_b": self.dut.only_b.value}
