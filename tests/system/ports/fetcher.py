"""A device that has its input in memory, behind a bus from outside convdv, and its result on a stream."""

import os
from typing import ClassVar

from wishbone import WishbonePort

from convdv import OutputStream, ResetPin, StartPin, StreamingDevice, unpack


class Fetcher(StreamingDevice):
    top = "fetcher"
    sources = ("fetcher.sv",)
    limits: ClassVar = {"op": ["pool_fwd"], "pool": ["avg"], "dtype": ["int8"], "filter": [1], "stride": [1]}
    limits |= {"n": [1], "c": range(1, 4), "size": range(1, 6)}

    rst = ResetPin("rst")
    go = StartPin("go")
    dram = WishbonePort("wb")
    out = OutputStream("m")

    def stored(self, job):
        return {"x": job.inputs["x"]}

    async def run(self, job, inputs, pauses):
        self.dut.fault.value = int(os.environ.get("FAULT", "0"))
        self.dut.first.value = self.addresses_of(job)["x"]
        self.dut.count.value = inputs["x"].size
        await self.go.pulse()
        beats = await self.out.receive(job.result.shape)
        return {"out": unpack(beats.data, 8)[..., 0]}
