"""An adapter that feeds each sum's terms last to first. Its tests set ACCUMULATOR and DROPPED_TAPS."""

import os

import numpy as np
from cocotb.triggers import FallingEdge

from convdv import RandomJobsTest, StreamingDevice, conv_jobs


class ReversedSum(StreamingDevice):
    top = "reversed_sum"
    sources = ("../../../rtl/common/conv_pkg.sv", "../../../rtl/arith/float_pkg.sv", "reversed_sum.sv")
    limits = {"op": ["conv_fprop"], "dtype": ["float32"], "n": [1], "k": [1, 2], "size": [1, 2], "filter": [1]}  # noqa: RUF012
    accumulator = os.environ["ACCUMULATOR"] or None

    async def reset(self):
        await FallingEdge(self.dut.clk)

    async def run(self, job, inputs, pauses):
        x, w, y = inputs["x"].view(np.uint32), inputs["w"].view(np.uint32), np.zeros(job.result.shape, np.uint32)
        await FallingEdge(self.dut.clk)
        for n, k, p, q in np.ndindex(y.shape):
            for c in reversed(range(int(os.environ["DROPPED_TAPS"]), job.c)):
                self.dut.first.value = c == job.c - 1
                self.dut.a.value, self.dut.b.value = int(x[n, c, p, q]), int(w[k, c, 0, 0])
                await FallingEdge(self.dut.clk)
            y[n, k, p, q] = int(self.dut.sum.value)
        return {"out": y.view(np.float32)}


class LongSums(RandomJobsTest):
    """Sums that are long enough for their order to matter."""

    jobs = conv_jobs(c=range(30, 100))
    count = 20
