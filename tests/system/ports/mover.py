"""A device with Wishbone, Avalon and HCI memory ports. It copies, through the one that BUS numbers."""

import os
from typing import ClassVar

import convdv


class Mover(convdv.MemoryMappedDevice):
    top, sources = "mover", ("mover.sv",)
    limits: ClassVar = {"op": ["pool_fwd"], "dtype": ["int32"], "pool": ["max"], "filter": [1], "stride": [1]}
    limits |= {"mask": [False], "n": [1], "c": range(1, 4), "size": range(1, 6)}
    skip_checks: ClassVar = {"verilator_too": "the tests run each simulator by itself"}

    rst = convdv.ResetPin("rst")
    start = convdv.StartPin("start")
    done = convdv.DonePin("done")
    classic = convdv.WishbonePort("wb")
    pipelined = convdv.WishbonePort("pipe", word_addressed=True)
    avalon = convdv.AvalonPort("avm")
    bursts = convdv.AvalonPort("burst")
    hci = convdv.TcdmPort("hci")

    def connect(self, parent):
        self.dut.bus.value = int(os.environ["BUS"])
        self.dut.fault.value = int(os.environ["FAULT"])

    def estimate(self, job):
        return convdv.Estimate(3 * job.result.nbytes)

    async def launch(self, job, addresses):
        self.dut.source.value = addresses["x"]
        self.dut.target.value = addresses["out"]
        self.dut.words.value = job.result.nbytes // 4
        await self.start.pulse()
        await self.done.wait()
