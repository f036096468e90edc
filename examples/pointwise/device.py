"""The adapter of pointwise.sv: `convdv regress --device examples/pointwise/device.py`."""

from typing import ClassVar

import numpy as np

from convdv import Arrays, AxiLitePort, InputStream, OutputStream, Pauses, ResetPin, StreamingDevice, pack, unpack
from convdv_golden import ConvJob

WEIGHTS, CONTROL = 0x0, 0x4


class Pointwise(StreamingDevice):
    top = "pointwise"
    sources = ("pointwise.sv",)
    limits: ClassVar = {"op": ["conv_fprop"], "dtype": ["int8"], "c": range(1, 5), "filter": [1], "relu": None}
    limits |= {"k": range(1, 5), "n": range(1, 3), "size": range(1, 33)}

    clock = "aclk"
    rst = ResetPin("aresetn", active=0)
    registers = AxiLitePort("s_axil")
    pixels = InputStream("s_axis")
    sums = OutputStream("m_axis")

    async def run(self, job: ConvJob, inputs: Arrays, pauses: Pauses) -> Arrays:
        images = pack(np.moveaxis(inputs["x"], 1, -1), 8)  # a byte for each channel
        row_ends = np.arange(job.size[1]) == job.size[1] - 1
        planes = []
        await self.registers.write_dword(CONTROL, job.relu)
        for weights in pack(inputs["w"][:, :, 0, 0], 8):  # one filter at a time
            await self.registers.write_dword(WEIGHTS, int(weights))
            self.pixels.send(images, last=row_ends)
            beats = await self.sums.receive(images.shape, last=row_ends)
            planes.append(unpack(beats.data, 32)[..., 0])
        return {"out": np.stack(planes, axis=1)}
