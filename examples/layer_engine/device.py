"""The adapter of layer_engine.sv: `convdv sim conv_fprop --device examples/layer_engine/device.py`."""

from typing import ClassVar

import numpy as np

from convdv import Arrays, Estimate, InputStream, OutputStream, Pauses, ResetPin, StreamingDevice, unpack
from convdv_golden import ConvJob

PIXEL, WEIGHT, BIAS = range(3)


class LayerEngine(StreamingDevice):
    top = "layer_engine"
    sources = ("layer_engine.sv", "loader.sv", "sequencer.sv", "mac.sv", "requantiser.sv", "fifo.sv")
    limits: ClassVar = {
        "op": ["conv_fprop"],
        "dtype": ["int8"],
        "n": range(1, 3),
        "c": range(1, 9),
        "k": range(1, 5),
        "size": range(1, 13),
        "filter": range(1, 4),
        "stride": range(1, 3),
        "pad": range(2),
        "pad_end": range(2),
        "bias": None,
        "relu": None,
        "x_zero": None,
        "out_zero": None,
        "requant": ["half_up"],
        "multiplier": range(1, 2**15),
        "shift": range(32),
    }

    rst = ResetPin("rst")
    data = InputStream("s_axis")
    results = OutputStream("m_axis")

    def estimate(self, job: ConvJob) -> Estimate:
        return Estimate(cycles=job.macs + sum(np.prod(spec.shape).item() for spec in job.inputs.values()))

    async def run(self, job: ConvJob, inputs: Arrays, pauses: Pauses) -> Arrays:
        pins = {"channels": job.c, "filters": job.k}
        pins["height"], pins["width"] = job.size
        pins["filter_height"], pins["filter_width"] = job.filter
        pins["stride_down"], pins["stride_across"] = job.stride
        pins["pad_down"], pins["pad_across"] = job.pad
        pins["out_height"], pins["out_width"] = job.out_size
        pins |= {key: getattr(job, key) for key in ("x_zero", "out_zero", "multiplier", "shift", "relu")}
        for name, value in pins.items():
            self.dut[name].value = value

        parts = [(WEIGHT, inputs["w"]), (BIAS, inputs.get("bias", np.zeros(job.k, np.int32)))]
        for kind, values in (*parts, *((PIXEL, image) for image in inputs["x"])):
            self.data.send(values.astype(np.uint32).ravel(), user=kind, last=is_last(values.size))
        per_image = job.k * job.out_size[0] * job.out_size[1]
        beats = await self.results.receive((job.n, per_image), last=is_last(per_image))
        return {"out": unpack(beats.data, 8).reshape(job.result.shape)}


def is_last(count: int) -> list[bool]:
    return [place == count - 1 for place in range(count)]
