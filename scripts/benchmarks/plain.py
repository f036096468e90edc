"""Runs a job of one launch in a plain C++ loop, which shows the speed that the RTL and the memory allow."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from conv_accel_dv.configs import CONFIGS
from conv_accel_dv.driver.encode import encode
from conv_accel_dv.driver.launch import Launch
from conv_accel_dv.driver.registers import ADDRESSES, word_of
from conv_accel_dv.driver.views import ceil_div
from conv_accel_dv.planner import plan
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.simulators.choice import build_spec
from convdv.simulators.verilator.build import build, build_guided
from convdv.tools.toolchain import pgo_mode
from convdv_golden import Job, compute, pack, unpack

from .measure import Cost, case_of, metered

_HERE = Path(__file__).parent
_ALIGNMENT = 64  # as in `convdv run`


def build_plain(folder: Path, training: Job, config: str = "default") -> Path:
    """Return the loop's executable. If the bench's build is profile-guided, so is this one, by the job `training`."""
    bench = build_spec(SimConfig(config))
    spec = replace(
        bench,
        top="plain_top",
        sources=(*bench.sources, _HERE / "plain_top.sv"),
        parameters=CONFIGS[config].parameters,  # the bench has them in the text of its wrapper
        main=_HERE / "plain_main.cpp",
    )

    def train(built: Path) -> bool:
        return run_plain(built, folder, training, config).cycles > 0

    if pgo_mode() == "on" and not build_guided(spec, train):
        raise SetupError("the plain loop has no profile-guided build")
    return build(spec)


def run_plain(built: Path, folder: Path, job: Job, config: str = "default") -> Cost:
    """Return the cost of the C++ program alone. Its result must be the golden model's."""
    specs = job.inputs | job.results
    places = {}
    size = 0
    for name, spec in specs.items():
        places[name] = slice(size, size + spec.nbytes)
        size += ceil_div(spec.nbytes, _ALIGNMENT) * _ALIGNMENT
    inputs = case_of("layer", job).inputs
    memory = np.zeros(size, np.uint8)
    for name, values in inputs.items():
        pack(values, specs[name], memory[places[name]])
    memory.tofile(folder / "memory.bin")
    (launch,) = plan(job, {name: place.start for name, place in places.items()}, CONFIGS[config])
    (folder / "registers.txt").write_text(_register_writes(launch))

    cost = metered([built, "+verilator+rand+reset+2", "+verilator+seed+1"], folder)
    result = unpack(np.fromfile(folder / "result.bin", np.uint8)[places["out"]], specs["out"])
    if not np.array_equal(result, compute(job, inputs)["out"]):
        raise SetupError("the plain loop's result is not the golden model's")
    return cost._replace(cycles=int((folder / "cycles.txt").read_text()))


def _register_writes(launch: Launch) -> str:
    """Return a line with the address and the word of each write. The last starts the launch."""
    writes = {"interrupt": {"enable": 1}} | encode(launch) | {"control": {"start": 1}}
    return "".join(f"{ADDRESSES[path]} {word_of(path, values)}\n" for path, values in writes.items())
