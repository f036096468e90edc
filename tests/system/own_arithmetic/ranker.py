"""A device with a scalar option, a table, and a result of its own shape and type: it keeps every other column."""

import numpy as np
from cocotb.triggers import FallingEdge

from convdv import Option, RandomJobsTest, StreamingDevice, Tensor, conv_jobs


class Ranker(StreamingDevice):
    top = "ranker"
    sources = ("ranker.v",)
    configs = {"default": {}, "bug": {"BUG": 1}}  # noqa: RUF012
    limits = {"op": ["conv_fprop"], "dtype": ["int8"], "n": [1], "size": range(1, 5), "filter": [1]}  # noqa: RUF012
    limits |= {"c": range(1, 4), "k": range(1, 4)}
    job_options = {  # noqa: RUF012
        "leak": Option(range(4)),
        "levels": Tensor(
            lambda job: (job.k, 3),
            "int32",
            random=lambda job, rng: np.sort(rng.integers(-6000, 6000, (job.k, 3))),
            check=lambda job, values: np.diff(values) >= 0,
        ),
    }
    job_results = {"out": Tensor(lambda job: (*job.result.shape[:3], job.out_size[1] // 2), "int8")}  # noqa: RUF012

    def reference(self, job, inputs):
        sums = super().reference(job, inputs)["out"][..., 1::2]
        leaked = np.where(sums < 0, sums >> job.leak, sums)
        return {"out": (leaked[..., None] >= inputs["levels"][:, None, None]).sum(-1)}

    async def reset(self):
        await FallingEdge(self.dut.clk)

    async def run(self, job, inputs, pauses):
        dut = self.dut
        y = np.zeros(job.result.shape, np.int8)
        await FallingEdge(dut.clk)
        for n, k, p, q in np.ndindex(y.shape):
            dut.leak.value = job.leak
            dut.t0.value, dut.t1.value, dut.t2.value = inputs["levels"][k].tolist()
            for c in range(job.c):
                dut.first.value = c == 0
                dut.a.value = int(inputs["x"][n, c, p, 2 * q + 1])
                dut.b.value = int(inputs["w"][k, c, 0, 0])
                await FallingEdge(dut.clk)
            y[n, k, p, q] = int(dut.rank.value)
        return {"out": y}


class Leaky(RandomJobsTest):
    jobs = conv_jobs(leak=[2, 3])
