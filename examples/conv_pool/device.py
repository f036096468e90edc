"""The adapter of conv_pool.sv: `convdv regress --device examples/conv_pool/device.py`."""

import math
from collections.abc import Mapping
from typing import ClassVar

from convdv import ApbPort, Arrays, DonePin, Estimate, MemoryMappedDevice, ResetPin, SramPort, Tensor, Window
from convdv_golden import ConvJob, max_pool


class ConvPool(MemoryMappedDevice):
    top = "conv_pool"
    sources = ("conv_pool.sv",)
    limits: ClassVar = {
        "op": ["conv_fprop"],
        "dtype": ["int16"],
        "n": [1],
        "c": range(1, 9),
        "k": range(1, 9),
        "size": range(4, 25),
        "filter": [3],
        "relu": None,
        # Q8.8: a product has 16 bits of fraction, and the result keeps 8.
        "requant": ["half_up"],
        "shift": [8],
        "acc_bits": [40],
    }
    job_results: ClassVar = {"out": Tensor(lambda job: (job.n, job.k, *(size // 2 for size in job.out_size)), "int16")}
    address_windows: ClassVar = {"w": Window(0, 1024, alignment=2, memory="filters"), "*": Window(0, 8192, alignment=2)}

    rst = ResetPin("rst")
    registers = ApbPort(start_address=0)
    x = SramPort("x", stalls=True)
    y = SramPort("y", stalls=True)
    w = SramPort("w", req="x_req", memory="filters")
    done = DonePin("done")

    def reference(self, job: ConvJob, inputs: Arrays) -> Arrays:
        pooled, _ = max_pool(super().reference(job, inputs)["out"], 2, 2, dtype="int16")
        return {"out": pooled}

    def estimate(self, job: ConvJob) -> Estimate:
        return Estimate(cycles=math.prod(job.result.shape) * (4 * (9 * job.c + 2) + 1))

    async def launch(self, job: ConvJob, addresses: Mapping[str, int]) -> None:
        words = [addresses[name] // 2 for name in ("x", "w", "out")]
        for number, value in enumerate([*words, job.c, job.k, *job.size], start=1):
            await self.registers.write_dword(4 * number, value)
        await self.registers.write_dword(0, job.relu)
        await self.done.wait()
