"""Takes a saved failure, minimises it, localises it and reports it."""

import math
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from convdv.config.sim_config import Sim, SimConfig
from convdv.core.cases import Case
from convdv.core.errors import SetupError, note
from convdv.device.base import Device
from convdv.device.reference import reference_name
from convdv.files.failure_folder import REPORT_FILES, findings_folder, record_written
from convdv.files.job_files import FileCase, parse_job
from convdv.files.replay import Replay, read_replay
from convdv.run.points import check_point

from .drawings import Drawing
from .keep import JOB_FILE, MINIMISED_FILE, replay_command, save_trial
from .localise import localise
from .report import REPORT_FILE, Line, job_in_words, write_report
from .shrink import shrink
from .stalls import needed_stalls, with_fewest_stalls
from .trial import Reproduction, Trial

Say = Callable[[Sequence[Line]], None]

_LOG_FILE = "sim.log"


def investigate(
    folder: Path, sources: SimConfig, shrink_seconds: float | None, say: Say, sim: Sim | None = None
) -> bool:
    """Debug a saved failure, and return whether its job still fails. What is found goes into its folder.

    Args:
        folder: The failure's.
        sources: Says which device and RTL to use. Its point overrides the saved one.
        shrink_seconds: For how long to minimise, or None for a fixed amount of work.
        say: Gets each part of what is found, as soon as that is known.
        sim: Another simulator than the saved one.
    """
    job_file = folder / JOB_FILE
    trial = _saved_trial(job_file, sources, sim)
    with TemporaryDirectory() as scratch:
        original = _first_failure(trial, Path(scratch))
        if not original:
            return False
        target = findings_folder(folder)
        try:
            _examine(original, job_file, target, Path(scratch), shrink_seconds, say)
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
    conditions = _replay_of(job_file).conditions
    return FileCase(job_file.stem, parse_job(job_file, device), conditions).load(device)


def _replay_of(job_file: Path) -> Replay:
    replay = read_replay(job_file)
    if not replay:
        raise SetupError(f"{job_file.parent}: is no failure folder, since {job_file.stem}.replay.json is missing")
    return replay


def _first_failure(trial: Trial, scratch: Path) -> Reproduction | None:
    """Run a trial, and return the first of its jobs that fails. That may be one of the earlier ones."""
    results = trial.run(scratch)
    if not results[-1].failure:
        return None
    *earlier, failing = [*trial.earlier, trial.case][: len(results)]
    return Reproduction(Trial(trial.sim_config, earlier, failing).pinned(results), results[-1])


def _examine(
    original: Reproduction, job_file: Path, folder: Path, scratch: Path, shrink_seconds: float | None, say: Say
) -> None:
    """Minimise and localise a failure that has just run in `scratch`, and write its report into `folder`."""
    sim_config = original.trial.sim_config
    device = sim_config.load_device()
    shutil.copyfile(scratch / _LOG_FILE, folder / _LOG_FILE)
    runs = {"The job": (original.trial.case, original.result)}

    early_lines: Sequence[Line] = []
    late_lines: Sequence[Line]
    if original.failure.kind == "expect":  # there is nothing to minimise or localise
        late_lines = [("note", f"the device agrees with {reference_name(device)}")]
        drawing = Drawing()
    else:
        smallest, early_lines = _minimise(original, folder / MINIMISED_FILE, shrink_seconds, scratch)
        say(early_lines)  # now, since the build for waves may take minutes
        runs[f"Minimised to {MINIMISED_FILE}"] = (smallest.trial.case, smallest.result)
        late_lines, drawing = localise(smallest, folder, scratch)

    details = [(label, str(folder / _LOG_FILE) if label == "log" else text) for label, text in original.failure.details]
    replay = ("replay", replay_command(job_file, sim_config))
    write_report(folder, runs, device, [*details, *early_lines, *late_lines, replay], drawing)
    say([*late_lines, ("report", str(folder / REPORT_FILE))])


def _minimise(
    original: Reproduction, path: Path, seconds: float | None, scratch: Path
) -> tuple[Reproduction, list[Line]]:
    """Save the smallest form of a failure at `path`, and return it with the lines that describe it."""
    smallest = original
    stalls = None
    # A sequence would make the same jobs again, and recorded cycles are those of this very job.
    can_change = not original.trial.case.conditions.sequence and original.failure.kind != "slowdown"
    if can_change and seconds != 0:
        smallest = with_fewest_stalls(shrink(original, seconds, scratch), scratch)
        stalls = needed_stalls(smallest.trial.case.conditions.timing, smallest.trial.sim_config.load_device())
    save_trial(path, smallest.trial, smallest.failure.summary)

    lines = [
        ("min", f"{path}: {_outputs(smallest):,} of {_outputs(original):,} outputs are left"),
        ("", job_in_words(smallest.trial.case.job)),
    ]
    if stalls:
        lines.append(("stalls", f"it needs {stalls}"))
    return smallest, lines


def _outputs(reproduction: Reproduction) -> int:
    return math.prod(reproduction.trial.case.job.result.shape)
