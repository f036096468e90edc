"""Runs a job of one launch in a plain C++ loop: the speed that the RTL and the memory allow."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import numpy as np

from conv_accel_dv.configs import CONFIGS
from conv_accel_dv.driver.encode import encode
from conv_accel_dv.driver.launch import Launch
from conv_accel_dv.driver.register_table import REGISTERS
from conv_accel_dv.planner import plan
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.simulators.choice import build_spec
from convdv.simulators.verilator.build import build, build_guided
from convdv.tools.toolchain import pgo_mode
from convdv_golden import Job, compute, pack, random_inputs, unpack

from .measure import Cost, metered

_HERE = Path(__file__).parent
_ALIGNMENT = 64  # as in `convdv run`


def build_plain(folder: Path, training: Job) -> Path:
    """Guided by a profile if the testbench is."""
    spec = build_spec(SimConfig())
    sources = (*spec.sources, _HERE / "plain_top.sv")
    spec = replace(spec, top="plain_top", sources=sources, main=_HERE / "plain_main.cpp")
    if pgo_mode() == "on" and not build_guided(spec, lambda built: run_plain(built, folder, training).cycles > 0):
        raise SetupError("the plain loop has no profile-guided build")
    return build(spec)


def run_plain(built: Path, folder: Path, job: Job) -> Cost:
    """Only the C++ program is timed. Its result must be the golden model's."""
    specs, inputs = job.inputs | job.results, random_inputs(job, np.random.default_rng(job.seed))
    *starts, end = accumulate((-(-spec.nbytes // _ALIGNMENT) * _ALIGNMENT for spec in specs.values()), initial=0)
    addresses = dict(zip(specs, starts, strict=True))
    indices = {key: slice(start, start + specs[key].nbytes) for key, start in addresses.items()}
    memory = np.zeros(end, np.uint8)
    for key, values in inputs.items():
        pack(values, specs[key], memory[indices[key]])
    memory.tofile(folder / "memory.bin")
    (launch,) = plan(job, addresses, CONFIGS[SimConfig().config])
    (folder / "registers.txt").write_text("".join(_register_writes(launch)))

    cost = metered([built, "+verilator+rand+reset+2", "+verilator+seed+1"], folder)
    result = unpack(np.fromfile(folder / "result.bin", np.uint8)[indices["out"]], specs["out"])
    if not np.array_equal(result, compute(job, inputs)["out"]):
        raise SetupError("the plain loop's result is not the golden model's")
    return cost._replace(cycles=int((folder / "cycles.txt").read_text()))


def _register_writes(launch: Launch) -> Iterator[str]:
    for path, values in ({"interrupt": {"enable": 1}} | encode(launch) | {"control": {"start": 1}}).items():
        address, fields = REGISTERS[path]
        yield f"{address} {sum(int(values.get(name, 0)) << position for name, _, position, *_ in fields)}\n"
