"""The adapter of nibble_conv.sv: `convdv regress --device examples/nibble_conv/device.py`."""

from typing import ClassVar

import numpy as np

from convdv import Arrays, Estimate, InputStream, OutputStream, Pauses, ResetPin, StreamingDevice, pack, unpack
from convdv_golden import ConvJob


class NibbleConv(StreamingDevice):
    top = "nibble_conv"
    sources = ("nibble_conv.sv",)
    limits: ClassVar = {
        "op": ["conv_fprop"],
        "dtype": ["uint4"],
        "w_dtype": ["int4"],
        "out_dtype": ["uint4"],
        "n": range(1, 3),
        "c": range(1, 5),
        "k": range(1, 5),
        "size": range(3, 17),
        "filter": [3],
        "requant": ["half_up"],
        "per_channel": [True],
        **dict.fromkeys(("bias", "relu", "x_zero", "out_zero")),
    }

    rst = ResetPin("rst_n", active=0)
    filters = InputStream(
        data="filter_weights",
        valid="filter_valid",
        sides={name: f"filter_{name}" for name in ("channel", "bias", "multiplier", "shift")},
    )
    pixels = InputStream("s_axis")
    results = OutputStream("m_axis")

    def estimate(self, job: ConvJob) -> Estimate:
        return Estimate(cycles=4 + job.n * job.size[0] * job.size[1])

    async def run(self, job: ConvJob, inputs: Arrays, pauses: Pauses) -> Arrays:
        self.dut.relu.value, self.dut.x_zero.value, self.dut.out_zero.value = job.relu, job.x_zero, job.out_zero
        weights = np.zeros((4, 3, 3, 4), int)  # a channel that the job lacks gets zeros, or its nibble is unknown
        weights[: job.k, ..., : job.c] = np.moveaxis(inputs["w"], 1, -1)
        scaling = {name: np.resize(inputs.get(name, 0), 4) for name in ("bias", "multiplier", "shift")}
        self.filters.send(pack(weights.reshape(4, 36), 4), channel=np.arange(4), **scaling)
        await self.filters.sent()

        row, column = np.indices(job.size)
        images = pack(np.moveaxis(inputs["x"], 1, -1), 4)
        self.pixels.send(images, user=row + column == 0, last=column == job.size[1] - 1)
        beats = await self.results.receive((job.n, *job.out_size))
        return {"out": np.moveaxis(unpack(beats.data, 4, job.k, signed=False), -1, 1)}
