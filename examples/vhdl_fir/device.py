"""The adapter of fir.vhd: `convdv regress --device examples/vhdl_fir/device.py`."""

from typing import ClassVar

import numpy as np

from convdv import Arrays, Estimate, InputStream, OutputStream, Pauses, ResetPin, StreamingDevice, pack, unpack
from convdv_golden import ConvJob


class Fir(StreamingDevice):
    top = "fir"
    sources = ("fir.vhd",)
    vhdl_libraries: ClassVar = {"dsp": ["fir_pkg.vhd"]}
    limits: ClassVar = {"op": ["conv_fprop"], "dtype": ["int8"], "n": [1], "c": [1], "k": [1], "relu": None}
    limits |= {"size": (range(1, 4), range(1, 17)), "filter": ([1], range(1, 5))}

    rst = ResetPin("rst")
    samples = InputStream("s_axis")
    sums = OutputStream("m_axis")

    def estimate(self, job: ConvJob) -> Estimate:
        return Estimate(cycles=job.size[0] * job.size[1])

    async def run(self, job: ConvJob, inputs: Arrays, pauses: Pauses) -> Arrays:
        # Each field of the record `settings` is a pin.
        self.dut.settings_taps.value = job.filter[1]
        self.dut.settings_weights.value = int(pack(inputs["w"].ravel(), 8))
        self.dut.settings_relu.value = job.relu
        self.samples.send(pack(inputs["x"][..., None], 8), last=np.arange(job.size[1]) == job.size[1] - 1)
        width = job.out_size[1]
        beats = await self.sums.receive(job.result.shape, last=np.arange(width) == width - 1)
        return {"out": unpack(beats.data, 32)[..., 0]}
