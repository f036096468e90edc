"""The adapter of hls_conv.v: `convdv regress --device examples/hls_conv/device.py`."""

from typing import Any, ClassVar

from convdv import (
    ApControl,
    Arrays,
    Estimate,
    InputStream,
    OutputStream,
    Pauses,
    ResetPin,
    SramPort,
    StreamingDevice,
    Window,
    pack,
    unpack,
)
from convdv_golden import ConvJob


class HlsConv(StreamingDevice):
    top = "hls_conv"
    sources = ("hls_conv.v",)
    limits: ClassVar = [
        {"op": ["conv_fprop"], "dtype": ["int32"], "n": [1], "c": [1], "k": [1], "bias": [True]}
        | {"size": range(taps, 17), "filter": [taps]}
        for taps in range(1, 5)
    ]
    address_windows: ClassVar = {
        "x": Window(0, 4096, memory="x", fixed=True),
        "w": Window(0, 64, memory="w", fixed=True),
    }

    clock = "ap_clk"
    rst = ResetPin("ap_rst")
    block = ApControl()
    image = SramPort("x_0", memory="x")
    weights = SramPort("w_0", memory="w")
    bias = InputStream("bias", fifo=True)
    sums = OutputStream("y", fifo=True)

    def stored(self, job: ConvJob) -> dict[str, Any]:
        return {name: job.inputs[name] for name in ("x", "w")}

    def estimate(self, job: ConvJob) -> Estimate:
        return Estimate(cycles=3 * job.macs)

    async def run(self, job: ConvJob, inputs: Arrays, pauses: Pauses) -> Arrays:
        self.dut.rows.value, self.dut.cols.value = job.size
        self.dut.taps.value = job.filter[0]
        self.bias.send(pack(inputs["bias"][:, None], 32))
        await self.block.run()
        beats = await self.sums.receive(job.result.shape)
        return {"out": unpack(beats.data, 32)[..., 0]}
