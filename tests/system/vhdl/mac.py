"""A VHDL device, whose package is listed last and whose ports are spelt here in another case."""

import numpy as np
from cocotb.triggers import FallingEdge

from convdv import StreamingDevice


class Mac(StreamingDevice):
    top = "mac"
    sources = ("mac.vhd", "parts.vhd")
    configs = {"default": {"width": 8}, "bug": {"width": 8, "bug": 1}}  # noqa: RUF012
    limits = {"op": ["conv_fprop"], "dtype": ["int8"], "size": [1, 2], "filter": [1], "c": [1, 3], "k": [2]}  # noqa: RUF012

    def reference(self, job, inputs):
        sums = super().reference(job, inputs)["out"]
        rest = np.fmod(sums, -7)
        return {"out": (sums >> 2) + (sums - rest) // -7 + sums % -7 + rest + abs(sums) + np.minimum(sums, -7)}

    async def reset(self):
        await FallingEdge(self.dut.clk)

    async def run(self, job, inputs, pauses):
        dut, y = self.dut, np.zeros(job.result.shape, np.int32)
        await FallingEdge(dut.clk)
        for n, k, p, q in np.ndindex(y.shape):
            for c in range(job.c):
                dut.mode.value = 2 * (c > 0)
                dut.input.value, dut.Weight.value = int(inputs["x"][n, c, p, q]), int(inputs["w"][k, c, 0, 0])
                await FallingEdge(dut.clk)
            y[n, k, p, q] = dut.SUM.value.to_signed()
        return {"out": y}
