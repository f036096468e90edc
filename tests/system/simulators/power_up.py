"""A device that only passes products on. The environment variable BUG chooses its fault."""

import os

from convdv import InputStream, OutputStream, ResetPin, StreamingDevice, pack, unpack


class PowerUp(StreamingDevice):
    top, sources = "power_up", ("power_up.sv",)
    limits = {"op": ["conv_fprop"], "dtype": ["int8"], "n": [1], "c": [1], "k": [1], "size": [2], "filter": [1]}  # noqa: RUF012
    rst = ResetPin("rst_n", active=0)
    products, results = InputStream("in"), OutputStream("out")

    def connect(self, parent):
        self.dut.bug_i.value = int(os.environ["BUG"])

    async def run(self, job, inputs, pauses):
        self.products.send(pack(inputs["x"][..., None].astype(int) * int(inputs["w"].item()), 32))
        beats = await self.results.receive(job.result.shape)
        return {"out": unpack(beats.data, 32)[..., 0]}
