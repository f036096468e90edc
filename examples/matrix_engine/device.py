"""The adapter of a matrix engine with a driver in C: `convdv regress --device examples/matrix_engine/device.py`."""

from collections.abc import Mapping
from typing import ClassVar

from convdv import ApbPort, CDriver, Estimate, InterruptPin, MemoryMappedDevice, ObiPort, RegisterMap, ResetPin
from convdv_golden import MatmulJob


class MatrixEngine(MemoryMappedDevice):
    top = "matrix_engine"
    sources = ("walker.sv", "lane.sv", "writer.sv", "matrix_engine.sv")
    limits: ClassVar = {"op": ["matmul"], "dtype": ["int8"], "k": range(4, 257, 4), "w_transposed": [True]}
    max_in_flight = 2

    rst = ResetPin("rst_n", active=0)
    bus = ApbPort()
    reads = ObiPort("rd")
    writes = ObiPort("wr")
    irq = InterruptPin("irq")

    registers = RegisterMap("engine.rdl")
    driver = CDriver("driver.c")

    def estimate(self, job: MatmulJob) -> Estimate:
        return Estimate(cycles=job.m * (job.n + 1) * (job.k // 4 + 3) + 50)

    async def reset(self) -> None:
        await self.driver.call("engine_init")

    async def launch(self, job: MatmulJob, addresses: Mapping[str, int]) -> None:
        x, w, y = (self.driver.pointer(addresses[name]) for name in ("x", "w", "out"))
        await self.driver.call("engine_matmul", x, w, y, job.m, job.n, job.k)
