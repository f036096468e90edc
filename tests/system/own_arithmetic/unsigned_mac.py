"""An adapter that brings a number format and an operation of its own."""

from typing import ClassVar

import numpy as np
from cocotb.triggers import FallingEdge

from convdv import RandomJobsTest, StreamingDevice, op_jobs
from convdv_golden import IntFormat, Key, Operation, register_format, register_operation

BYTE = register_format(IntFormat("ubyte", 8, signed=False))


@register_operation
class ShiftedAdd(Operation):
    name = "shifted_add"
    keys: ClassVar = {**Operation.keys, "right_shift": Key.integer(0, 3, default=0)}

    def takes(self, dtype):
        return not dtype.is_float

    def operands(self, job):
        return self.input_side(job, "a"), self.input_side(job, "b")

    def compute(self, job, inputs):
        total = inputs["a"].astype(np.int32) + inputs["b"]
        limits = job.dtype.number_format
        return {"out": np.clip(total >> job.right_shift, limits.low, limits.high)}


class UnsignedMac(StreamingDevice):
    top = "unsigned_mac"
    sources = ("unsigned_mac.sv",)
    configs: ClassVar = {"default": {}, "narrow": {"SumBits": 16}}
    limits: ClassVar = {
        "op": ["conv_fprop", "shifted_add"],
        "dtype": ["ubyte"],
        "n": [1],
        "c": range(1, 9),
        "k": [1, 2],
        "size": [1, 2],
        "filter": [1],
        "right_shift": range(3),
    }

    async def reset(self):
        await FallingEdge(self.dut.clk)

    async def run(self, job, inputs, pauses):
        out = np.zeros(job.result.shape, job.result.dtype.holder)
        adds = job.op == "shifted_add"
        await FallingEdge(self.dut.clk)
        self.dut.add.value = adds
        self.dut.shift.value = job.right_shift if adds else 0
        for n, k, p, q in np.ndindex(out.shape):
            if adds:
                pairs = [(inputs["a"][n, k, p, q], inputs["b"][n, k, p, q])]
            else:
                pairs = zip(inputs["x"][n, :, p, q], inputs["w"][k, :, 0, 0], strict=True)
            for index, (a, b) in enumerate(pairs):
                self.dut.first.value = index == 0
                self.dut.a.value = int(a)
                self.dut.b.value = int(b)
                await FallingEdge(self.dut.clk)
            out[n, k, p, q] = int(self.dut.result.value)
        return {"out": out}


class Adds(RandomJobsTest):
    """Elementwise sums with every shift."""

    jobs = op_jobs("shifted_add")
