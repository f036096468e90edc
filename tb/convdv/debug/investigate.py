"""Takes a saved failure, shrinks it, places it and shows it."""

import json
import math
import shlex
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from ..cases import Case
from ..devices.inspector import Finding
from ..errors import SetupError, note
from ..job_files import FileRecipe
from ..replay import Replay, read_replay
from ..results import Result
from ..sim.bench import Bench
from ..sim.build import build
from ..sim.post_mortem import last_job_start
from .drawings import CYCLES_AFTER, CYCLES_BEFORE, traces
from .keep import replay_command, save_trial
from .place import probe, record_waves, stuck_handshakes
from .report import Drawing, write_report
from .shrink import shrink
from .trial import Trial
from .viewers import write_viewer_files
from .waves import Waves

FORMAT_VERSION = 1
Lines = list[tuple[str, str]]


def investigate(folder: Path, sources: Bench, shrink_seconds: float) -> Lines | None:
    """What was found, by label; None if the job passes. `sources` says which device and RTL to use."""
    trial = _saved_trial(folder / "job.toml", sources)
    with TemporaryDirectory() as name:
        work = Path(name)
        results = trial.run(work)
        if not (failure := results[-1].failure):
            return None
        if not trial.failed(results):  # one of the jobs before it fails first
            trial = Trial(trial.bench, trial.earlier[: len(results) - 1], trial.earlier[len(results) - 1])
        trial = trial.pinned(results)
        runs = {"The job": (trial.case, results[-1])}
        (folder / "sim.log").write_bytes((work / "sim.log").read_bytes())

        # The device agrees with the golden model when only `expect` differs, so there is nothing to shrink or place.
        lines: Lines = [("note", "the device agrees with the golden model")] if failure.kind == "expect" else []
        drawing, result = Drawing(), results[-1]
        if not lines:
            trial, result = shrink(trial, result, shrink_seconds, work)
            assert result.failure
            save_trial(folder / "min.toml", trial, result.failure.summary)
            outputs = [math.prod(case.job.result.shape) for case in (trial.case, runs["The job"][0])]
            lines.append(("min", f"{folder / 'min.toml'}: {outputs[0]:,} of {outputs[1]:,} outputs are left"))
            runs["Shrunk to min.toml"] = trial.case, result
            drawing = _place_and_show(folder, trial, result, work, lines)

    details = [(label, str(folder / "sim.log") if label == "log" else text) for label, text in failure.details]
    replay = ("replay", replay_command(folder / "job.toml", sources))
    write_report(folder, runs, trial.bench.load_device(), [*details, *lines, replay], drawing)
    return [*lines, ("report", str(folder / "report.html"))]


def _saved_trial(job_file: Path, sources: Bench) -> Trial:
    replay = _replay_of(job_file)
    if doubt := replay.check_sources(sources, job_file):
        note(doubt)
    bench = replay.bench.with_sources_of(sources)
    device = bench.load_device()

    def case(path: Path, saved: Replay) -> Case:
        return FileRecipe(path.stem, path, saved.conditions).load(device)

    return Trial(bench, [case(path, _replay_of(path)) for path in replay.after], case(job_file, replay))


def _replay_of(job_file: Path) -> Replay:
    if not (replay := read_replay(job_file)):
        raise SetupError(f"{job_file.parent}: is no failure folder, since {job_file.stem}.replay.json is missing")
    return replay


def _place_and_show(folder: Path, trial: Trial, result: Result, work: Path, lines: Lines) -> Drawing:
    device, failure = trial.bench.load_device(), result.failure
    assert failure
    inspector = device.inspector()
    trial.run(work)
    start_ps = last_job_start(work / "sim.log")
    trial = trial._replace(bench=replace(trial.bench, waves=True, probes=bool(inspector.probe_sources)))
    try:
        build(trial.bench.build_spec())
    except SetupError:  # the probes name signals, which this copy of the RTL may have renamed
        lines.append(("note", "the probes do not compile with this RTL, so the fault is not placed"))
        trial = trial._replace(bench=replace(trial.bench, probes=False))

    finding = probe(trial, failure, start_ps, inspector, work)
    known = (finding and finding.cycle, failure.cycle, int(result.figures.get("cycles", 0)))
    cycle = next(cycle for cycle in known if cycle is not None)
    if not record_waves(trial, start_ps, cycle, failure.kind == "hang", work, folder / "waves.fst"):
        lines.append(("note", "the simulator ended before it wrote any waves"))
        return Drawing()
    waves = Waves(folder / "waves.fst", device.top, start_ps)
    if failure.kind == "hang":
        finding = stuck_handshakes(waves, inspector, cycle)

    groups = waves.groups(inspector.signals)
    if finding and finding.signal and finding.signal in waves:
        groups = {"fault": [finding.signal]} | groups
    if finding:
        lines.append(("stage", f"{finding.stage}, at cycle {cycle:,} of min.toml: {finding.text}"))
    lines.append(("waves", shlex.join(["convdv", "waves", str(folder)])))
    write_viewer_files(folder, waves, groups, cycle)
    _write_findings(folder, finding, cycle, waves)
    # An assertion ends the waves at once.
    cycles = range(cycle - CYCLES_BEFORE, cycle + 1 + CYCLES_AFTER * (failure.kind not in ("assertion", "crash")))
    shown = sorted(groups, key=lambda stage: stage not in ("fault", finding and finding.stage))
    return Drawing(traces(waves, {stage: groups[stage] for stage in shown}, cycles), cycles, cycle)


def _write_findings(folder: Path, finding: Finding | None, cycle: int, waves: Waves) -> None:
    found = finding._asdict() | {"signal": finding.signal and f"{waves.top}.{finding.signal}"} if finding else {}
    document = {"version": FORMAT_VERSION, **found, "cycle": cycle, "time_ps": waves.time_ps(cycle)}
    (folder / "findings.json").write_text(json.dumps(document, indent=1) + "\n")
