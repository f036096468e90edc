"""Traces a wrong element through conv_accel's stages, for the debugger."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from conv_accel_dv.configs import Geometry
from conv_accel_dv.driver.launch import EngineOp, Launch
from conv_accel_dv.driver.views import WORD_BYTES
from conv_accel_dv.planner import plan
from conv_accel_dv.planner.conv import partial_sums
from convdv import Case, DebugHooks, Failure, Finding, MemoryMappedDevice
from convdv_golden import element_offset, pack

from .boundaries import Probed, Seen, Wanted, findings
from .lookup import Focus, MemoryImage, find_focus
from .signals import DEVICE, QUEUES, SIGNALS, STAGES_BY_SCOPE, STATES

Index = tuple[int, ...]

_NOWHERE = 0xFFFF_FFFF
_NO_FOCUS = Focus(_NOWHERE, _NOWHERE, _NOWHERE, _NOWHERE)  # for a launch that does not write the element


class ConvAccelDebugHooks(DebugHooks):
    """Tells the debugger of conv_accel's signals, and runs the probes of conv_accel_probes.sv."""

    probe_sources = (Path(__file__).with_name("conv_accel_probes.sv"),)
    hidden_scopes = (DEVICE, "u_engine")
    writing_stage = "store"
    signals = SIGNALS
    states = STATES
    queues = QUEUES

    def __init__(self, device: MemoryMappedDevice, geometry: Geometry) -> None:
        self._device = device
        self._geometry = geometry

    def stage_of(self, scope: str) -> str | None:
        return next((stage for part, stage in STAGES_BY_SCOPE.items() if part in scope), None)

    def probe(self, case: Case, failure: Failure, run: Callable[[Sequence[str]], None], work: Path) -> Finding | None:
        if not failure.element:
            return None
        _, index = failure.element
        launches = list(plan(case.job, case.conditions.addresses, self._geometry))
        foci = [_focus(launch, case, index) for launch in launches]
        (work / "focus.txt").write_text("".join("{:x} {:x} {:x} {:x}\n".format(*focus) for focus in foci))
        run(["+probe_focus=focus.txt"])
        seen = _read_log(work / "probes.log")

        image = MemoryImage(case, self._device)
        last_cycle = None
        for number, (launch, focus) in enumerate(zip(launches, foci, strict=True)):
            if focus == _NO_FOCUS:
                continue
            probed = Probed(launch, focus, seen[number], self._geometry)
            if finding := next(findings(probed, image, self._wanted(case, launch, focus, index)), None):
                return finding
            for finished in seen[number]["finished"]:  # a later launch may read what this one wrote
                image.write(focus.address, finished.value, launch.result.view.dtype)
                last_cycle = finished.cycle
        if last_cycle is None:
            return Finding("store", "no tile with the element reaches the drain", failure.cycle)
        text = f"the value is right when it leaves the epilogue at cycle {last_cycle:,}, and wrong in memory"
        return Finding("store", text, last_cycle if failure.cycle is None else failure.cycle, "m_axi_wdata_o")

    def _wanted(self, case: Case, launch: Launch, focus: Focus, index: Index) -> Wanted:
        number = index[1]
        channel = {name: values[number : number + 1] for name, values in case.inputs.items() if values.ndim == 1}
        if launch.op is EngineOp.MATMUL:  # its sums are checked against the operands' lines
            return Wanted(0, channel, None)
        results = self._device.reference(case.job, case.inputs)
        memory = np.zeros(case.job.result.nbytes, np.uint8)
        pack(results["out"], case.job.result, memory)
        offset = focus.address - case.conditions.addresses["out"]
        bits = int.from_bytes(memory[offset : offset + launch.result.view.dtype.size].tobytes(), "little")
        return Wanted(bits, channel, int(results["mask"][index]) if "mask" in results else None)


def _focus(launch: Launch, case: Case, index: Index) -> Focus:
    """Return where a launch writes the element itself, or one part's sum for it."""
    addresses = case.conditions.addresses
    candidates = [addresses["out"] + element_offset(case.job.result, index)]
    if launch.op is EngineOp.PACK:  # its elements are whole words
        candidates[0] -= candidates[0] % WORD_BYTES
    for part, partial in enumerate(partial_sums(case.job)):
        candidates.append(addresses["workspace"] + part * partial.nbytes + element_offset(partial, index))
    for address in candidates:
        if focus := find_focus(launch, address):
            return focus
    return _NO_FOCUS


def _read_log(path: Path) -> dict[int, dict[str, list[Seen]]]:
    """Return what the probes saw, by launch and boundary. Where they saw nothing, the list is empty."""
    seen: dict[int, dict[str, list[Seen]]] = defaultdict(lambda: defaultdict(list))
    for line in path.read_text().splitlines():
        boundary, *numbers = line.split()
        cycle, launch, position, signal_index, value = map(int, numbers)
        seen[launch][boundary].append(Seen(cycle, position, signal_index, value))
    return seen
