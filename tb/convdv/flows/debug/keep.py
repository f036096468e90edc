"""Saves a failure as a folder that replays it."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from convdv.config.channel import SimRequest
from convdv.config.sim_config import ZERO_STATE, SimConfig
from convdv.core.cases import Case, CaseSpec, SequenceRun
from convdv.core.errors import SetupError
from convdv.core.results import Result
from convdv.core.wording import counted
from convdv.device.checks import as_run_on
from convdv.files.failure_folder import JOB_FILES, MINIMISED_FILES, files_in, has_edited_job, record_written
from convdv.files.output_folder import OutputFolder
from convdv.files.replay import save_case

from .history import MOST_EARLIER, find_history
from .trial import Reproduction, Trial, pinned

JOB_FILE = "job.toml"
MINIMISED_FILE = "min.toml"


def keep(result: Result, request: SimRequest, index: int, out: OutputFolder) -> Result:
    """Save a failure, and return it with its folder and the command that replays it.

    Args:
        result: The failure.
        request: What the simulator was asked to run.
        index: Which of the request's cases failed, from 0.
        out: The output folder, below which the failure gets its own.
    """
    assert result.failure
    if result.is_step:  # it is a step of the host, so there is no job
        return result
    spec = request.cases[index]
    if isinstance(spec, SequenceRun) and not result.case:  # it failed before its first job
        return result.with_details(("replay", request.rerun or sim_command(request.sim_config, spec.seed, spec.number)))

    folder = None
    try:
        trial = _by_itself(result, request, index)
        folder = out.new_failure(result.folder_name or result.name)
        save_trial(folder / JOB_FILE, trial, result.failure.summary)
    except Exception as error:  # the disk may be full, or making this very job may be what crashed the bench
        if folder:
            out.remove_failure(folder)  # half a folder would only take the room of results.json
        return result.with_details(("note", f"it could not be saved: {error or type(error).__name__}"))
    saved = replace(result, folder=folder)
    return saved.with_details(("replay", replay_command(folder / JOB_FILE, trial.sim_config)))


def add_history(result: Result, request: SimRequest, index: int) -> Result:
    """Give a failure that `keep` has saved the earlier jobs that it needs, and return it with what was found.

    That can take minutes. The arguments are those of `keep`.
    """
    if not (result.failure and result.folder):
        return result
    if result.case and not result.is_of_a_partner:
        return _without_its_sequence(result, _by_itself(result, request, index), request.rerun)
    if result.failure.kind in ("timeout", "expect"):
        return result
    before = request.cases[index - min(result.earlier, MOST_EARLIER) : index]
    if request.fed_so_far:
        before = request.fed_so_far()[-1 - MOST_EARLIER : -1]
    try:
        alone = _by_itself(result, request, index)._replace(sim_config=request.sim_config)
        if alone.case.conditions.partners and (explained := _with_fewest_partners(result, alone)):
            return explained
        return _with_earlier_jobs(result, alone, before) if before else result
    except (OSError, MemoryError, SetupError) as error:
        return result.with_details(("note", f"the search for the jobs that it needs ended early: {error}"))


def save_trial(path: Path, trial: Trial, comment: str) -> None:
    """Write a failure's `job.toml` or `min.toml`. A job that the user has edited meanwhile stays."""
    folder = path.parent
    is_original = path.name == JOB_FILE
    if is_original and has_edited_job(folder):
        return
    for name in files_in(folder, JOB_FILES if is_original else MINIMISED_FILES):
        if "/" in name:  # the jobs beside it may be fewer this time
            (folder / name).unlink()
    earlier_files = []
    for number, case in enumerate(trial.earlier, start=1):
        file = folder / f"before-{path.stem}" / f"{number}.toml"
        save_case(file, case, trial.sim_config, f"{case.name}, which {path.name} needs before it")
        earlier_files.append(file)
    save_case(path, trial.case, trial.sim_config, comment, tuple(earlier_files))
    record_written(folder, JOB_FILES if is_original else MINIMISED_FILES)


def replay_command(job_file: Path, sim_config: SimConfig) -> str:
    """Return the command that runs a saved job again, with waves."""
    words = ["convdv", "run", str(job_file), *sim_config.source_flags]
    if sim_config.point.parameters:  # they go with their own configuration
        words += ["--config", sim_config.config]
    return shlex.join([*words, *sim_config.point.flags, "--waves"])


def sim_command(sim_config: SimConfig, seed: int, count: int) -> str:
    """Return the command that repeats the first `count` cases of a named test."""
    words = ["convdv", "sim", str(sim_config.test), "--config", sim_config.config, *sim_config.point.flags]
    words += ["--seed", str(seed), "--count", str(count)]
    if sim_config.memory != "hdl":
        words += ["--memory", sim_config.memory]
    if sim_config.state_seed == ZERO_STATE:
        words.append("--zero-state")
    return shlex.join([*words, *sim_config.source_flags])


def _by_itself(result: Result, request: SimRequest, index: int) -> Trial:
    """Return the case that failed, just as it ran, and with no job before it."""
    sim_config = replace(request.sim_config, waves=False, coverage=False)
    device = sim_config.load_device()
    spec = request.cases[index]
    if isinstance(spec, SequenceRun):
        assert result.case
        case = replace(result.case, conditions=replace(result.case.conditions, sequence=(spec.seed, spec.number)))
    else:
        case = result.case if result.case and result.is_of_a_partner else spec.load(device)
    return Trial(sim_config, (), pinned(as_run_on(device, case), result, device))


def _with_fewest_partners(result: Result, overlapped: Trial) -> Result | None:
    """Find out whether a failure needs its jobs to overlap, and save it without if not.

    A fault on a bus or in the log may be that of any job in flight, so each gets its turn. Return None if the failure
    needs more than these jobs.
    """
    assert result.failure and result.folder
    case = overlapped.case
    own_place = len(case.conditions.ahead)
    members = _one_at_a_time(case)

    with TemporaryDirectory() as scratch:

        def first_failure(cases: Sequence[Case]) -> Reproduction | None:
            return Trial(overlapped.sim_config, cases[:-1], cases[-1]).first_failure(Path(scratch))

        found = first_failure([members[own_place]])
        if not found and (found := first_failure(members)):
            place = len(found.trial.earlier)
            if place not in (0, own_place):
                found = first_failure([members[place]]) or found
        found = found or first_failure([case])
    if not found:
        return None

    save_trial(result.folder / JOB_FILE, found.trial, found.failure.summary)
    failing = found.trial.case
    if failing.conditions.partners:
        return result.with_details(_needs_an_overlap(case))
    details = []
    if failing.name != case.name:
        details.append(("note", f"the job that fails is {failing.name}, which was in flight with this one"))
    if earlier := ", ".join(job.name for job in found.trial.earlier):
        details.append(("needs", f"{earlier} to run first, as the replay does, but no overlap"))
    else:
        details.append(("note", "it fails by itself too, as the replay shows"))
    if found.failure.signature != result.failure.signature:
        details.append(("note", f"with no overlap, {found.failure.summary}"))
    return result.with_details(*details)


def _one_at_a_time(case: Case) -> list[Case]:
    """Return a case and its partners as cases of their own, with the timing that they ran under."""
    return [member.under(timing=case.conditions.timing) for member in case.members]


def _needs_an_overlap(case: Case) -> tuple[str, str]:
    partners = ", ".join(partner.name for partner in case.conditions.partners)
    return "needs", f"an overlap with {partners}; it passes when they run one at a time"


def _passes_without_its_overlap(trial: Trial) -> bool:
    """Return whether a trial's case has partners, and all pass after the earlier jobs if they run one at a time."""
    if not trial.case.conditions.partners:
        return False
    *earlier, last = *trial.earlier, *_one_at_a_time(trial.case)
    with TemporaryDirectory() as scratch:
        return not Trial(trial.sim_config, earlier, last).first_failure(Path(scratch))


def _with_earlier_jobs(result: Result, alone: Trial, before: Sequence[CaseSpec]) -> Result:
    """Return the result with what is known of the earlier jobs that its failure needs."""
    assert result.failure and result.folder
    failure = result.failure
    job_file = result.folder / JOB_FILE
    with TemporaryDirectory() as scratch:
        found = find_history(alone, before, failure, Path(scratch))
    if not found:
        note = f"it did not fail the same way again after the last {counted(len(before), 'job')}"
        return result.with_details(("note", note))

    comment = found.failure.summary
    if found.trial.earlier:
        needs = f"{', '.join(case.name for case in found.trial.earlier)} to run first, as the replay does"
        result = result.with_details(("needs", needs))
        comment += f"\nIt needs {needs}."
        if _passes_without_its_overlap(found.trial):
            result = result.with_details(_needs_an_overlap(found.trial.case))
    if found.failure.summary != failure.summary:
        result = result.with_details(("note", f"without the other jobs before it, {found.failure.summary}"))
    save_trial(job_file, found.trial, comment)
    return result


def _without_its_sequence(result: Result, in_sequence: Trial, rerun: str | None) -> Result:
    """Save a sequence's job as an ordinary one if it fails so too, since only then can it be minimised."""
    assert result.failure and result.folder
    signature = result.failure.signature
    job_file = result.folder / JOB_FILE
    conditions = in_sequence.case.conditions
    ordinary = in_sequence.under(replace(conditions, sequence=None))
    with TemporaryDirectory() as scratch:
        if found := ordinary.reproduce(signature, Path(scratch)):
            save_trial(job_file, ordinary, found.failure.summary)
            return result
        if found := in_sequence.reproduce(signature, Path(scratch)):
            save_trial(job_file, in_sequence, found.failure.summary)
            return result.with_details(("needs", "its sequence, which the replay runs"))
    assert conditions.sequence
    rerun = rerun or sim_command(in_sequence.sim_config, *conditions.sequence)
    return result.with_details(("note", f"it needs the sequences before it, so only this repeats it: {rerun}"))
