"""An adapter of line_buffer_conv.v that drives the pins itself, with cocotbext-axi."""

from typing import Any, ClassVar

import numpy as np
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource
from numpy.typing import NDArray

from convdv import Arrays, Estimate, Pauses, StreamingDevice
from convdv_golden import Job


class LineBuffer(StreamingDevice):
    top = "line_buffer_conv"
    sources = ("line_buffer_conv.v",)
    limits: ClassVar = {
        "op": ["conv_fprop"],
        "dtype": ["int8"],
        "n": range(1, 3),
        "c": range(1, 5),
        "k": range(1, 4),
        "size": range(3, 33),
        "filter": [3],
        "relu": [False, True],
    }

    def estimate(self, job: Job) -> Estimate:
        return Estimate(cycles=job.n * job.k * (9 + job.size[0] * job.size[1]))

    async def reset(self) -> None:
        dut = self.dut
        dut.rst.value, dut.s_axis_tvalid.value = 1, 0
        await ClockCycles(dut.clk, 2)
        dut.rst.value = 0
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), dut.clk)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), dut.clk)

    async def run(self, job: Job, inputs: Arrays, pauses: Pauses) -> Arrays:
        self.source.set_pause_generator(pauses.inputs)
        self.sink.set_pause_generator(pauses.outputs)
        self.dut.relu.value = job.relu
        for image in inputs["x"]:
            for weights in inputs["w"]:
                self.source.send_nowait(AxiStreamFrame(beats(weights).tobytes(), tuser=1))
                for row in beats(image):
                    self.source.send_nowait(AxiStreamFrame(row.tobytes(), tuser=0))

        height, width = job.out_size
        rows = [np.frombuffer((await self.sink.recv()).tdata, "<i4") for _ in range(job.n * job.k * height)]
        assert all(len(row) == width for row in rows), f"a row of the result does not have {width} values"
        await ClockCycles(self.dut.clk, 4)
        assert self.sink.empty() and not self.dut.m_axis_tvalid.value, "the device gives out too many values"
        return {"out": np.reshape(rows, job.result.shape)}


def beats(tensor: NDArray[Any]) -> NDArray[Any]:
    """[C][H][W] as [H][W][4], with zeros for the missing channels."""
    return np.pad(tensor.transpose(1, 2, 0), ((0, 0), (0, 0), (0, 4 - len(tensor))))
