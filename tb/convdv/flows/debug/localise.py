"""Names the stage at fault, and records and shows the waves around it."""

import shlex
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from convdv.config.sim_config import SimConfig
from convdv.core.clock import CLOCK_PERIOD_PS
from convdv.core.errors import SetupError
from convdv.core.results import NETLIST, UNKNOWN, Failure
from convdv.design.sources import design_of, language_of
from convdv.device.debug_hooks import DebugHooks, Finding
from convdv.harness.wrapper import DEVICE_INSTANCE
from convdv.run.post_mortem import last_job_start
from convdv.simulators.choice import build_design, has_four_states

from .drawings import CYCLES_AFTER, Drawing, draw_cycles
from .hangs import CYCLES_TO_SETTLE, state_at_hang, stuck_handshakes
from .keep import MINIMISED_FILE
from .report import Line
from .trial import Reproduction, Trial
from .viewer_files import write_viewer_files
from .viewers import WAVES_FILE
from .waves import SignalGroups, Waves

# Only a window around the fault is recorded, so that a long job still gives a small file.
_RECORDED_BEFORE_FAULT = 2000
_RECORDED_WITH_EARLIER_JOBS = 20_000
_RECORDED_AFTER_FAULT = 200
_RECORDED_BEFORE_START = 20
_KINDS_THAT_END_THE_WAVES = ("assertion", "crash", UNKNOWN)
_FAULT_GROUP = "fault"


class Localisation(NamedTuple):
    """Holds where a fault shows.

    Attributes:
        lines: What the console and the report say of it.
        finding: The stage at fault, if that is known.
        cycle: The cycle to look at.
        waves: The waves around that cycle, if the simulator wrote any.
        scopes: The whole paths of signals or scopes that are near the fault.
    """

    lines: Sequence[Line]
    finding: Finding | None
    cycle: int
    waves: Waves | None = None
    scopes: Sequence[str] = ()


def localise(reproduction: Reproduction, folder: Path, scratch: Path) -> Localisation:
    """Find the stage at fault, and write the waves into the failure's folder."""
    failure = reproduction.failure
    device = reproduction.trial.sim_config.load_device()
    hooks = device.debug_hooks()
    reproduction.trial.run(scratch)  # its log tells when the job starts
    start_ps = last_job_start(scratch / "sim.log")
    trial, lines = _with_waves_and_probes(reproduction, hooks)

    finding = probe(trial, failure, start_ps, hooks, scratch)
    cycle = _fault_cycle(reproduction, finding)
    is_hang = failure.kind == "hang"
    if not _record_waves(trial, start_ps, cycle, is_hang, scratch, folder / WAVES_FILE):
        lines.append(("note", "the simulator ended before it wrote any waves"))
        return Localisation(lines, finding, cycle)
    waves = open_waves(folder / WAVES_FILE, trial.sim_config, start_ps)
    if is_hang:
        finding = stuck_handshakes(waves, hooks, cycle)

    if finding:
        lines.append(("stage", f"{finding.stage}, at cycle {cycle:,} of {MINIMISED_FILE}: {finding.text}"))
    if is_hang and NETLIST in reproduction.result.exercised:
        hint = "`convdv debug --sim verilator` may show the stages' state"
        lines.append(("note", f"a netlist has no inner names; {hint}"))
    elif is_hang:
        lines += state_at_hang(waves, hooks, cycle)
    scopes = [text for label, text in failure.details if label == "in"]  # a failed assertion's
    if finding and finding.signal:
        scopes.append(waves.full_name(finding.signal))
    return Localisation(lines, finding, cycle, waves, scopes)


def show_signals(
    folder: Path, located: Localisation, failure: Failure, hooks: DebugHooks, leading: SignalGroups
) -> tuple[Drawing, list[Line]]:
    """Write the viewers' files, and return the report's drawing and the command that opens them.

    Both start with the `leading` signals, which go by their whole paths, and then the wrong signal if it is known.
    """
    waves = located.waves
    finding = located.finding
    if not waves:
        return Drawing(), []
    first = {group: [name for path in paths for name in waves.names_of(path)] for group, paths in leading.items()}
    if finding and finding.signal and finding.signal in waves:
        first[_FAULT_GROUP] = [finding.signal]
    first = {group: names for group, names in first.items() if names}
    groups = first | waves.groups(hooks.signals)
    write_viewer_files(folder, waves, groups, located.cycle, hooks.hidden_scopes)

    if finding and finding.stage in groups:
        first[finding.stage] = groups[finding.stage]
    cycles_after = 0 if failure.kind in _KINDS_THAT_END_THE_WAVES else CYCLES_AFTER
    drawing = draw_cycles(waves, first | groups, located.cycle, cycles_after, hooks.hidden_scopes)
    return drawing, [("waves", shlex.join(["convdv", "waves", str(folder)]))]


def open_waves(path: Path, sim_config: SimConfig, start_ps: int) -> Waves:
    """Return a device's waves, in which the names of its `DebugHooks` can be looked up."""
    if language_of(sim_config) == "vhdl":
        return Waves(path, "", start_ps, DEVICE_INSTANCE)
    design = design_of(sim_config)
    return Waves(path, design.top, start_ps, design.own_top_path)


def probe(trial: Trial, failure: Failure, start_ps: int, hooks: DebugHooks, scratch: Path) -> Finding | None:
    """Return the stage at fault, if the device's hooks can tell it. `start_ps` is when the trial's job starts."""

    def run_with_probes(plusargs: Sequence[str]) -> None:
        trial.run(scratch, [*plusargs, f"+probe_from={start_ps}", "+convdv_no_waves"])

    if failure.kind == "assertion" and (stage := hooks.stage_of(dict(failure.details)["in"])):
        return Finding(stage, "it holds the assertion", failure.cycle)
    if failure.kind == "stray_write" and hooks.writing_stage:
        return Finding(hooks.writing_stage, "it makes every write", failure.cycle)
    if failure.kind == "mismatch" and trial.sim_config.probes:
        return hooks.probe(trial.case, failure, run_with_probes, scratch)
    return None


def _with_waves_and_probes(reproduction: Reproduction, hooks: DebugHooks) -> tuple[Trial, list[Line]]:
    """Return the trial on a build that has waves, and probes if it can, and a note on why it cannot."""
    trial = reproduction.trial
    notes = []
    has_probes = bool(hooks.probe_sources)
    if has_probes and has_four_states(trial.sim_config):
        has_probes = False
        if reproduction.failure.kind == "mismatch":
            notes.append(("note", "probes do not run under Icarus; `convdv debug --sim verilator` may find the stage"))
    sim_config = replace(trial.sim_config, waves=True, probes=has_probes)
    try:
        build_design(sim_config)
    except SetupError:  # the probes name signals, which this copy of the RTL may have renamed
        notes.append(("note", "the probes do not compile with this RTL, so the fault is not localised"))
        sim_config = replace(sim_config, probes=False)
    return trial._replace(sim_config=sim_config), notes


def _fault_cycle(reproduction: Reproduction, finding: Finding | None) -> int:
    """Return the cycle to look at: that of the finding, or else of the failure, or else the job's last."""
    if finding and finding.cycle is not None:
        return finding.cycle
    if reproduction.failure.cycle is not None:
        return reproduction.failure.cycle
    return int(reproduction.result.metrics.get("cycles", 0))


def _record_waves(trial: Trial, start_ps: int, cycle: int, is_hang: bool, scratch: Path, target: Path) -> bool:
    """Run the trial with waves around a cycle of its job, and return whether the simulator wrote any."""
    job_start = start_ps // CLOCK_PERIOD_PS
    if trial.earlier:  # the fault may lie in those
        first = max(0, job_start + cycle - _RECORDED_WITH_EARLIER_JOBS)
    else:
        first = max(0, job_start - _RECORDED_BEFORE_START, job_start + cycle - _RECORDED_BEFORE_FAULT)
    last = job_start + cycle + (CYCLES_TO_SETTLE if is_hang else _RECORDED_AFTER_FAULT)
    trial.run(scratch, [f"+convdv_waves_from={first}", f"+convdv_waves_until={last}"])
    if not (scratch / WAVES_FILE).exists():
        return False
    for file in scratch.glob(f"{target.stem}.*"):  # GHDL writes a second one
        shutil.move(file, target.with_suffix(file.suffix))
    return True
