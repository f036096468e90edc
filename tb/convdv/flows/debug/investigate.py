"""Takes a saved failure, minimises it, localises it and reports it."""

import json
import math
import shlex
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from convdv.config.sim_config import Sim, SimConfig
from convdv.core.cases import Case
from convdv.core.errors import SetupError, note
from convdv.core.results import NETLIST, UNKNOWN, Result
from convdv.device.debug_hooks import Finding
from convdv.device.reference import reference_name
from convdv.files.failure_folder import REPORT_FILES, findings_folder, record_written
from convdv.files.job_files import FileCase, parse_job
from convdv.files.replay import Replay, read_replay
from convdv.harness.wrapper import simulated_top
from convdv.run.points import check_point
from convdv.run.post_mortem import last_job_start
from convdv.simulators.choice import build_design
from convdv_golden import job_keys

from .drawings import CYCLES_AFTER, CYCLES_BEFORE, traces
from .keep import replay_command, save_trial
from .localise import probe, record_waves, state_at_hang, stuck_handshakes
from .report import Drawing, write_report
from .shrink import shrink
from .stalls import needed_stalls, with_fewest_stalls
from .trial import Trial
from .viewers import write_viewer_files
from .waves import Waves

FORMAT_VERSION = 1
Lines = list[tuple[str, str]]


def investigate(
    folder: Path,
    sources: SimConfig,
    shrink_seconds: float | None,
    say: Callable[[Lines], None] = lambda _: None,
    sim: Sim | None = None,
) -> Lines | None:
    """What was found, by label; None if the job passes. `say` gets each part as soon as it is known.

    `sources` says which device and RTL to use, and its point goes over the saved one, as `sim` does.
    """
    job_file = folder / "job.toml"
    trial = _saved_trial(job_file, sources, sim)
    with ExitStack() as stack:
        work = Path(stack.enter_context(TemporaryDirectory()))
        results = trial.run(work)
        if not (failure := results[-1].failure):
            return None
        if not trial.failed(results):  # one of the jobs before it fails first
            trial = Trial(trial.sim_config, trial.earlier[: len(results) - 1], trial.earlier[len(results) - 1])
        trial = trial.pinned(results)
        runs = {"The job": (trial.case, results[-1])}
        folder = findings_folder(folder)
        stack.callback(record_written, folder, REPORT_FILES)  # also after an interruption
        (folder / "sim.log").write_bytes((work / "sim.log").read_bytes())

        # When only `expect` differs, there is nothing to minimise or localise.
        agrees = f"the device agrees with {reference_name(trial.sim_config.load_device())}"
        lines: Lines = [("note", agrees)] if failure.kind == "expect" else []
        drawing, result, needs, said = Drawing(), results[-1], None, 0
        if not lines:
            # A sequence would make the same jobs again, and recorded cycles are those of this very job.
            if not trial.case.conditions.sequence and failure.kind != "slowdown":
                trial, result = shrink(trial, result, shrink_seconds, work)
                if shrink_seconds != 0:
                    trial, result = with_fewest_stalls(trial, result, work)
                    needs = needed_stalls(trial)
            assert result.failure
            save_trial(folder / "min.toml", trial, result.failure.summary)
            outputs = [math.prod(case.job.result.shape) for case in (trial.case, runs["The job"][0])]
            lines.append(("min", f"{folder / 'min.toml'}: {outputs[0]:,} of {outputs[1]:,} outputs are left"))
            lines.append(("", ", ".join(f"{key} = {value}" for key, value in job_keys(trial.case.job).items())))
            lines += [("stalls", f"it needs {needs}")] if needs else []
            say(lines)  # the build for waves may take minutes
            said = len(lines)
            runs["Minimised to min.toml"] = trial.case, result
            drawing = _localise_and_show(folder, trial, result, work, lines)

        details = [(label, str(folder / "sim.log") if label == "log" else text) for label, text in failure.details]
        replay = ("replay", replay_command(job_file, trial.sim_config))
        write_report(folder, runs, trial.sim_config.load_device(), [*details, *lines, replay], drawing)
    lines.append(("report", str(folder / "report.html")))
    say(lines[said:])
    return lines


def _saved_trial(job_file: Path, sources: SimConfig, sim: Sim | None) -> Trial:
    replay = _replay_of(job_file)
    if doubt := replay.check_sources(sources, job_file):
        note(doubt)
    sim_config = replace(replay.sim_config.with_sources_of(sources), point=sources.point.over(replay.sim_config.point))
    sim_config = replace(sim_config, sim=sim or sim_config.sim)
    check_point(sim_config)
    device = sim_config.load_device()

    def case(path: Path, saved: Replay) -> Case:
        return FileCase(path.stem, parse_job(path), saved.conditions).load(device)

    return Trial(sim_config, [case(path, _replay_of(path)) for path in replay.after], case(job_file, replay))


def _replay_of(job_file: Path) -> Replay:
    if not (replay := read_replay(job_file)):
        raise SetupError(f"{job_file.parent}: is no failure folder, since {job_file.stem}.replay.json is missing")
    return replay


def _localise_and_show(folder: Path, trial: Trial, result: Result, work: Path, lines: Lines) -> Drawing:
    device, failure = trial.sim_config.load_device(), result.failure
    assert failure
    debug_hooks = device.debug_hooks()
    trial.run(work)
    start_ps = last_job_start(work / "sim.log")
    probes = bool(debug_hooks.probe_sources) and not trial.sim_config.has_four_states
    if debug_hooks.probe_sources and not probes and failure.kind == "mismatch":
        lines.append(("note", "probes do not run under Icarus; `convdv debug --sim verilator` may find the stage"))
    trial = trial._replace(sim_config=replace(trial.sim_config, waves=True, probes=probes))
    try:
        build_design(trial.sim_config)
    except SetupError:  # the probes name signals, which this copy of the RTL may have renamed
        lines.append(("note", "the probes do not compile with this RTL, so the fault is not localised"))
        trial = trial._replace(sim_config=replace(trial.sim_config, probes=False))

    finding = probe(trial, failure, start_ps, debug_hooks, work)
    known = (finding and finding.cycle, failure.cycle, int(result.metrics.get("cycles", 0)))
    cycle = next(cycle for cycle in known if cycle is not None)
    if not record_waves(trial, start_ps, cycle, failure.kind == "hang", work, folder / "waves.fst"):
        lines.append(("note", "the simulator ended before it wrote any waves"))
        return Drawing()
    waves = Waves(folder / "waves.fst", simulated_top(device), start_ps)
    if failure.kind == "hang":
        finding = stuck_handshakes(waves, debug_hooks, cycle)

    groups = waves.groups(debug_hooks.signals)
    if finding and finding.signal and finding.signal in waves:
        groups = {"fault": [finding.signal]} | groups
    if finding:
        lines.append(("stage", f"{finding.stage}, at cycle {cycle:,} of min.toml: {finding.text}"))
    if failure.kind == "hang" and NETLIST in result.exercised:
        lines.append(
            ("note", "a netlist has no inner names; `convdv debug --sim verilator` may show the stages' state")
        )
    elif failure.kind == "hang":
        lines += state_at_hang(waves, debug_hooks, cycle)
    lines.append(("waves", shlex.join(["convdv", "waves", str(folder)])))
    write_viewer_files(folder, waves, groups, cycle, debug_hooks.hidden_scopes)
    _write_findings(folder, finding, cycle, waves)
    # An assertion ends the waves at once.
    cycles = range(
        cycle - CYCLES_BEFORE, cycle + 1 + CYCLES_AFTER * (failure.kind not in ("assertion", "crash", UNKNOWN))
    )
    shown = sorted(groups, key=lambda stage: stage not in ("fault", finding and finding.stage))
    return Drawing(
        traces(waves, {stage: groups[stage] for stage in shown}, cycles, debug_hooks.hidden_scopes), cycles, cycle
    )


def _write_findings(folder: Path, finding: Finding | None, cycle: int, waves: Waves) -> None:
    found = finding._asdict() | {"signal": finding.signal and f"{waves.top}.{finding.signal}"} if finding else {}
    document = {"version": FORMAT_VERSION, **found, "cycle": cycle, "time_ps": waves.time_ps(cycle)}
    (folder / "findings.json").write_text(json.dumps(document, indent=1) + "\n")
