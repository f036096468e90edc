"""A device with only register buses. A pooling of 1 x 1 goes in and comes back through the one that BUS names."""

import os
from typing import ClassVar

import numpy as np

import convdv

LAST_WORD = 252


class Scratchpad(convdv.StreamingDevice):
    top, sources = "scratchpad", ("scratchpad.sv",)
    limits: ClassVar = {"op": ["pool_fwd"], "dtype": ["int8"], "pool": ["avg"], "filter": [1], "stride": [1]}
    limits |= {"n": [1], "c": range(1, 4), "size": range(1, 9)}
    skip_checks: ClassVar = {"verilator_too": "the tests run each simulator by itself"}

    rst = convdv.ResetPin("rst")
    wishbone = convdv.WishboneRegisterPort("wb")
    pipelined = convdv.WishboneRegisterPort("pipe", word_addressed=True)
    avalon = convdv.AvalonRegisterPort("avs")
    fixed = convdv.AvalonRegisterPort("fixed")
    ahb = convdv.AhbPort(pins=["fault"])
    obi = convdv.ObiRegisterPort("obi")
    axi = convdv.Axi4RegisterPort("s")

    async def run(self, job, inputs, pauses):
        self.dut.fault.value = int(os.environ["FAULT"])
        bus = getattr(self, os.environ["BUS"])
        data = inputs["x"].tobytes()
        start = data[0] % 16
        half = len(data) // 2
        await bus.write(start + half, data[half:])
        await bus.write(start, data[:half])
        for value in data[:3]:
            await bus.write_dword(LAST_WORD, value * 0x01020301 % 2**32)
        if (seen := await bus.read_dword(LAST_WORD)) != value * 0x01020301 % 2**32:
            raise convdv.CheckError(f"the register holds {seen:#x}")
        response = await bus.read(start, len(data))
        return {"out": np.frombuffer(response.data, np.int8).reshape(job.result.shape)}
