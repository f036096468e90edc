"""Takes a saved failure, minimises it, finds its cause and its line, and reports it."""

import math
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from convdv.config.sim_config import Sim, SimConfig
from convdv.core.cases import Case
from convdv.core.errors import SetupError, note
from convdv.device.base import Device
from convdv.device.reference import reference_name
from convdv.files.failure_folder import REPORT_FILES, findings_folder, record_written
from convdv.files.job_files import FileCase, parse_job, replayed_conditions
from convdv.files.replay import Replay, read_replay
from convdv.run.points import check_point

from .against import compare_with, other_rtl
from .causes.conditions import causes_in_conditions
from .causes.hypothesis import Cause
from .causes.values import cause_in_values
from .drawings import Drawing
from .findings import write_findings
from .keep import JOB_FILE, MINIMISED_FILE, replay_command, save_trial
from .localise import localise, show_signals
from .neighbours import Evidence, Observation, gather_evidence
from .repair.candidates import Hints
from .report import REPORT_FILE, Excerpt, Line, job_in_words, partners_in_words, write_report
from .shrink import shrink, shrink_earlier_jobs
from .stalls import needed_stalls, with_fewest_stalls
from .suspects import PATCH_FILE, Suspects, find_suspects
from .trial import Reproduction, Trial
from .trigger import trigger

Say = Callable[[Sequence[Line]], None]

_LOG_FILE = "sim.log"


class Settings(NamedTuple):
    """Says how far a failure is investigated.

    Attributes:
        shrink_seconds: For how long to minimise, or None for a fixed amount of work. With 0, no other job is run.
        repair_seconds: For how long to search for a repair, or None for a fixed amount of work.
        sim: Another simulator than the saved one.
        against: A git revision or a folder with which to compare the RTL.
    """

    shrink_seconds: float | None = None
    repair_seconds: float | None = None
    sim: Sim | None = None
    against: str | None = None


def investigate(folder: Path, sources: SimConfig, settings: Settings, say: Say) -> bool:
    """Debug a saved failure, and return whether its job still fails. What is found goes into its folder.

    Args:
        folder: The failure's folder.
        sources: Says which device and RTL to use. Its point overrides the saved one.
        settings: How far to go.
        say: Gets each part of what is found, as soon as that is known.
    """
    job_file = folder / JOB_FILE
    trial = _saved_trial(job_file, sources, settings.sim)
    with TemporaryDirectory() as name:
        scratch = Path(name)
        earlier_rtl = other_rtl(settings.against, trial.sim_config, scratch) if settings.against else None
        original = trial.first_failure(scratch)
        if not original:
            return False
        target = findings_folder(folder)
        try:
            _Investigation(original, target, scratch, settings, say).run(job_file, earlier_rtl)
        finally:  # also after an interruption
            record_written(target, REPORT_FILES)
    return True


def _saved_trial(job_file: Path, sources: SimConfig, sim: Sim | None) -> Trial:
    replay = _replay_of(job_file)
    if doubt := replay.check_sources(sources, job_file):
        note(doubt)
    saved = replay.sim_config
    sim_config = replace(saved.with_sources_of(sources), point=sources.point.over(saved.point), sim=sim or saved.sim)
    check_point(sim_config)
    device = sim_config.load_device()
    earlier = [_saved_case(path, device) for path in replay.after]
    return Trial(sim_config, earlier, _saved_case(job_file, device))


def _saved_case(job_file: Path, device: Device) -> Case:
    conditions = replayed_conditions(_replay_of(job_file), device)
    return FileCase(job_file.stem, parse_job(job_file, device), conditions).load(device)


def _replay_of(job_file: Path) -> Replay:
    replay = read_replay(job_file)
    if not replay:
        raise SetupError(f"{job_file.parent}: is no failure folder, since {job_file.stem}.replay.json is missing")
    return replay


class _Investigation:
    """Examines a failure that has just run in `scratch`, step by step, and writes what it finds into `folder`."""

    def __init__(self, original: Reproduction, folder: Path, scratch: Path, settings: Settings, say: Say) -> None:
        self._original = original
        self._folder = folder
        self._scratch = scratch
        self._settings = settings
        self._say = say
        self._device = original.trial.sim_config.load_device()
        self._lines: list[Line] = []
        # A sequence would make the same jobs again, and recorded cycles are those of this very job.
        self._is_fixed = bool(original.trial.case.conditions.sequence) or original.failure.kind == "slowdown"
        self._runs_other_jobs = not self._is_fixed and settings.shrink_seconds != 0

    def run(self, job_file: Path, earlier_rtl: Path | None) -> None:
        original = self._original
        log = self._folder / _LOG_FILE
        shutil.copyfile(self._scratch / _LOG_FILE, log)
        (self._folder / PATCH_FILE).unlink(missing_ok=True)  # it was for the RTL of an earlier run
        runs = {"The job": (original.trial.case, original.result)}
        drawing = Drawing()
        excerpts: Sequence[Excerpt] = ()
        if original.failure.kind == "expect":  # there is nothing to minimise or localise
            self._tell([("note", f"the device agrees with {reference_name(self._device)}")])
        else:
            smallest = self._minimise()
            runs[f"Minimised to {MINIMISED_FILE}"] = (smallest.trial.case, smallest.result)
            drawing, excerpts = self._explain(smallest, earlier_rtl)

        details = [(label, str(log) if label == "log" else text) for label, text in original.failure.details]
        replay = ("replay", replay_command(job_file, original.trial.sim_config))
        write_report(self._folder, runs, self._device, [*details, *self._lines, replay], drawing, excerpts)
        self._say([("report", str(self._folder / REPORT_FILE))])

    def _tell(self, lines: Sequence[Line]) -> None:
        """Show lines now, since the next step may take minutes, and keep them for the report."""
        self._lines += lines
        self._say(lines)

    def _minimise(self) -> Reproduction:
        """Save the smallest form of the failure, and return it."""
        smallest = self._original
        stalls = None
        if self._runs_other_jobs:
            smallest = shrink(smallest, self._settings.shrink_seconds, self._scratch)
            smallest = shrink_earlier_jobs(with_fewest_stalls(smallest, self._scratch), self._scratch)
            stalls = needed_stalls(smallest.trial.case.conditions.timing, self._device)
        path = self._folder / MINIMISED_FILE
        save_trial(path, smallest.trial, smallest.failure.summary)

        lines = [
            ("min", f"{path}: {_outputs(smallest):,} of {_outputs(self._original):,} outputs are left"),
            ("", job_in_words(smallest.trial.case.job)),
        ]
        lines += [("with", words) for words in partners_in_words(smallest.trial.case)]
        if smallest.failure.summary != self._original.failure.summary:
            lines.append(("", smallest.failure.summary))
        if stalls:
            lines.append(("stalls", f"it needs {stalls}"))
        self._tell(lines)
        return smallest

    def _explain(self, smallest: Reproduction, earlier_rtl: Path | None) -> tuple[Drawing, list[Excerpt]]:
        """Find the cause, the stage and the line, write the waves and findings.json, and return the report's parts."""
        # Other jobs would not find the tensors that earlier ones have left in memory for this one.
        if self._runs_other_jobs and not smallest.trial.case.conditions.keep:
            evidence = gather_evidence(smallest, self._original)
        else:
            evidence = Evidence(smallest, [Observation(smallest.trial.case, smallest.result, None)])
        causes = self._find_causes(evidence)

        located = localise(smallest, self._folder, self._scratch)
        self._tell(located.lines)
        differing: list[str] = []
        if earlier_rtl:
            lines, differing = compare_with(smallest, earlier_rtl, str(self._settings.against), self._scratch)
            self._tell(lines)
        suspects = self._find_suspects(evidence, Hints(causes, [*differing[:1], *located.scopes]))

        write_findings(self._folder, located, causes, suspects.found)
        leading = {"suspect": suspects.signals, "differs": differing}
        drawing, lines = show_signals(self._folder, located, smallest.failure, self._device.debug_hooks(), leading)
        self._tell(lines)
        return drawing, [suspect.excerpt() for suspect in suspects.found]

    def _find_causes(self, evidence: Evidence) -> list[Cause]:
        causes = [*filter(None, [cause_in_values(evidence)]), *causes_in_conditions(evidence)]
        lines = [("cause", cause.text) for cause in causes if cause.kind != "stall"]  # that has a line already
        if needs := trigger(evidence):
            lines.append(("trigger", needs))
        self._tell(lines)
        return causes

    def _find_suspects(self, evidence: Evidence, hints: Hints) -> Suspects:
        seconds = self._settings.repair_seconds
        if self._is_fixed or seconds == 0 or (seconds is None and not self._runs_other_jobs):
            return Suspects()
        if evidence.smallest.failure.kind == "driver":  # it names its line, which is not in the RTL
            return Suspects()
        suspects = find_suspects(evidence, hints, seconds, self._folder)
        self._tell(suspects.lines)
        return suspects


def _outputs(reproduction: Reproduction) -> int:
    return math.prod(reproduction.trial.case.job.result.shape)
