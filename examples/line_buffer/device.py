"""The adapter of line_buffer_conv.v: `convdv sim conv_fprop --device examples/line_buffer/device.py`."""

from typing import ClassVar

import numpy as np

from convdv import Arrays, Estimate, InputStream, OutputStream, Pauses, ResetPin, StreamingDevice, pack, unpack
from convdv_golden import ConvJob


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

    rst = ResetPin("rst")
    pixels = InputStream("s_axis")
    sums = OutputStream("m_axis")

    def estimate(self, job: ConvJob) -> Estimate:
        return Estimate(cycles=job.n * job.k * (9 + job.size[0] * job.size[1]))

    async def run(self, job: ConvJob, inputs: Arrays, pauses: Pauses) -> Arrays:
        self.dut.relu.value = job.relu
        images, filters = (pack(np.moveaxis(inputs[name], 1, -1), 8) for name in "xw")  # a byte for each channel
        for image in images:
            for weights in filters:
                self.pixels.send(weights, user=1)
                self.pixels.send(image, last=row_ends(job.size[1]))
        sums = await self.sums.receive(job.result.shape, last=row_ends(job.out_size[1]))
        return {"out": unpack(sums.data, 32)[..., 0]}


def row_ends(width: int) -> list[bool]:
    return [column == width - 1 for column in range(width)]
