"""Runs jobs in a plain C++ loop, which shows the speed that the RTL and the memory allow."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from conv_accel_dv.configs import CONFIGS
from conv_accel_dv.driver.encode import encode
from conv_accel_dv.driver.launch import Launch
from conv_accel_dv.driver.registers import ADDRESSES, word_of
from conv_accel_dv.driver.views import ceil_div
from conv_accel_dv.planner import plan
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.core.errors import SetupError
from convdv.core.timing import BusTiming
from convdv.device.base import Device, memory_sizes
from convdv.ports.memory.settings import pack_timing
from convdv.simulators.choice import build_spec
from convdv.simulators.verilator.build import build, build_guided
from convdv.tools.toolchain import pgo_mode
from convdv_golden import Job, compute, mismatches, pack, unpack

from .measure import Cost, case_of, metered

_HERE = Path(__file__).parent
_ALIGNMENT = 64  # as in `convdv run`
_TIMING_BITS = 16 * 28  # of convdv_pkg::timing_t


def build_plain(folder: Path, training: Job, config: str = "default", stalls: bool = False) -> Path:
    """Return the loop's executable. If the bench's build is profile-guided, so is this one, by the job `training`.

    Only with `stalls` does its memory follow a case's timing.
    """
    bench = build_spec(SimConfig(config))
    spec = replace(
        bench,
        top="plain_top",
        sources=(*bench.sources, _HERE / "plain_top.sv"),
        parameters={**CONFIGS[config].parameters, "Stalls": f"1'b{stalls:d}"},  # the bench's are in its wrapper
        main=_HERE / "plain_main.cpp",
    )

    def train(built: Path) -> bool:
        return run_plain(built, folder, training, config).cycles > 0

    if pgo_mode() == "on" and not build_guided(spec, train):
        raise SetupError("the plain loop has no profile-guided build")
    return build(spec)


def run_plain(built: Path, folder: Path, job: Job, config: str = "default") -> Cost:
    """Return the cost of one job with random inputs."""
    return replay(built, folder, [case_of("layer", job)], config)


def replay(built: Path, folder: Path, cases: Sequence[Case], config: str = "default") -> Cost:
    """Return the cost of the C++ program alone. Its results must be the golden model's."""
    device = SimConfig(config).load_device()
    held: dict[str, int] = {}
    results = []
    for number, case in enumerate(cases):
        memory, places = _memory_of(case, device)
        memory.tofile(folder / f"{number}.memory")
        launches = plan(case.job, {name: place.start for name, place in places.items()}, CONFIGS[config])
        (folder / f"{number}.script").write_text(_script(case.conditions.timing, launches, held))
        results.append(places["out"])

    cost = metered([built, "+verilator+rand+reset+2", "+verilator+seed+1"], folder)
    for number, (case, place) in enumerate(zip(cases, results, strict=True)):
        result = unpack(np.fromfile(folder / f"{number}.result", np.uint8)[place], case.job.result)
        if mismatches(compute(case.job, case.inputs)["out"], result).any():
            raise SetupError(f"the plain loop's result of {case.name} is not the golden model's")
    return cost._replace(cycles=int((folder / "cycles.txt").read_text()))


def _memory_of(case: Case, device: Device) -> tuple[NDArray[np.uint8], dict[str, slice]]:
    """Return a memory with a case's inputs in it, and where each tensor lies."""
    specs = device.stored(case.job)
    places = {}
    end = 0
    for name, size in memory_sizes(device, case.job, specs, {}).items():
        places[name] = slice(end, end + size)
        end += ceil_div(size, _ALIGNMENT) * _ALIGNMENT
    memory = np.zeros(end, np.uint8)
    for name, values in case.inputs.items():
        key = "out" if name == "prior" else name
        pack(values, specs[key], memory[places[key]])
    return memory, places


def _script(timing: BusTiming, launches: Iterable[Launch], held: dict[str, int]) -> str:
    """Return a job as plain_main.cpp reads it. `held` has the registers' words, and only changes are written."""
    packed = pack_timing(timing)
    words = [packed >> shift & 0xFFFF_FFFF for shift in range(0, _TIMING_BITS, 32)]
    lines = [" ".join(map(str, [len(words), *words]))]
    for launch in launches:
        setup = {
            path: word_of(path, values) for path, values in ({"interrupt": {"enable": 1}} | encode(launch)).items()
        }
        lines += [f"{ADDRESSES[path]} {word} 0" for path, word in setup.items() if held.get(path) != word]
        lines.append(f"{ADDRESSES['control']} {word_of('control', {'start': 1})} 1")
        lines.append(f"{ADDRESSES['status']} {word_of('status', {'done': 1})} 0")
        held |= setup
    return "\n".join(lines) + "\n"
