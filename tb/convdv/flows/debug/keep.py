"""Saves a failure as a folder that replays it."""

import shlex
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from convdv.config.channel import SimRequest
from convdv.config.sim_config import ZERO_STATE, SimConfig
from convdv.core.cases import SequenceRun
from convdv.core.errors import SetupError
from convdv.core.results import Result
from convdv.device.checks import as_run_on
from convdv.files.failure_folder import JOB_FILES, MINIMISED_FILES, has_edited_job, record_written
from convdv.files.output_folder import OutputFolder
from convdv.files.replay import save_case

from .history import MOST_EARLIER, with_history
from .trial import Trial, pinned


def keep(result: Result, request: SimRequest, index: int, out: OutputFolder) -> Result:
    """`result` is the failure of the request's case number `index`, from 0. It gains the command that replays it."""
    assert result.failure
    if result.is_step:  # of the host, so there is no job
        return result
    folder, spec = None, request.cases[index]
    if isinstance(spec, SequenceRun) and not result.case:  # it failed before its first job
        return result.with_details(("replay", request.rerun or sim_command(request.sim_config, spec.seed, spec.number)))
    try:
        trial = _alone(result, request, index)
        folder = out.new_failure(result.folder_name or result.name)
        save_trial(folder / "job.toml", trial, result.failure.summary)
    except Exception as error:  # the disk may be full, or making this very job may be what crashed the bench
        if folder:
            out.remove_failure(folder)  # half a folder would only take the room of results.json
        return result.with_details(("note", f"it could not be saved: {error or type(error).__name__}"))
    return replace(
        result.with_details(("replay", replay_command(folder / "job.toml", trial.sim_config))), folder=folder
    )


def add_history(result: Result, request: SimRequest, index: int) -> Result:
    """Give a kept failure the earlier jobs that it needs. That can take minutes."""
    failure, folder = result.failure, result.folder
    if failure and folder and result.case:
        return _without_its_sequence(result, _alone(result, request, index), request.rerun)
    if not (failure and folder and result.earlier) or failure.kind in ("timeout", "expect"):
        return result
    before = request.cases[index - min(result.earlier, MOST_EARLIER) : index]
    try:
        with TemporaryDirectory() as work:
            found = with_history(
                _alone(result, request, index)._replace(sim_config=request.sim_config), before, failure, Path(work)
            )
        if not found:
            return result.with_details(
                ("note", f"it did not fail the same way again after the last {len(before):,} jobs")
            )
        trial, again = found
        comment = again.summary
        if trial.earlier:
            needs = f"{', '.join(case.name for case in trial.earlier)} to run first, as the replay does"
            result, comment = result.with_details(("needs", needs)), f"{comment}\nIt needs {needs}."
        if again.summary != failure.summary:
            result = result.with_details(("note", f"without the other jobs before it, {again.summary}"))
        save_trial(folder / "job.toml", trial, comment)
    except (OSError, MemoryError, SetupError) as error:
        return result.with_details(("note", f"the search for the jobs that it needs ended early: {error}"))
    return result


def _without_its_sequence(result: Result, trial: Trial, rerun: str | None) -> Result:
    """A job that fails by itself can be minimised."""
    assert result.failure and result.folder
    plain = trial._replace(case=replace(trial.case, conditions=replace(trial.case.conditions, sequence=None)))
    with TemporaryDirectory() as work:
        for candidate in (plain, trial):
            again = candidate.run(Path(work))[-1].failure
            if again and again.signature == result.failure.signature:
                save_trial(result.folder / "job.toml", candidate, again.summary)
                return (
                    result
                    if candidate is plain
                    else result.with_details(("needs", "its sequence, which the replay runs"))
                )
    assert trial.case.conditions.sequence
    rerun = rerun or sim_command(trial.sim_config, *trial.case.conditions.sequence)
    return result.with_details(("note", f"it needs the sequences before it, so only this repeats it: {rerun}"))


def _alone(result: Result, request: SimRequest, index: int) -> Trial:
    sim_config, spec = replace(request.sim_config, waves=False, coverage=False), request.cases[index]
    if isinstance(spec, SequenceRun):
        assert result.case
        case = replace(result.case, conditions=replace(result.case.conditions, sequence=(spec.seed, spec.number)))
    else:
        case = spec.load(sim_config.load_device())
    return Trial(sim_config, (), pinned(as_run_on(sim_config.load_device(), case), result))


def save_trial(path: Path, trial: Trial, comment: str) -> None:
    """Write a failure's `job.toml` or `min.toml`. A job that the user has edited meanwhile stays."""
    is_job = path.stem == "job"
    if is_job and has_edited_job(path.parent):
        return
    earlier = tuple(path.parent / f"before-{path.stem}/{number}.toml" for number in range(1, len(trial.earlier) + 1))
    for file, case in zip(earlier, trial.earlier, strict=True):
        save_case(file, case, trial.sim_config, f"{case.name}, which {path.name} needs before it")
    save_case(path, trial.case, trial.sim_config, comment, earlier)
    record_written(path.parent, JOB_FILES if is_job else MINIMISED_FILES)


def replay_command(job_file: Path, sim_config: SimConfig) -> str:
    point = ["--config", sim_config.config] * bool(sim_config.point.parameters) + sim_config.point.flags
    return shlex.join(["convdv", "run", str(job_file), *sim_config.source_flags, *point, "--waves"])


def sim_command(sim_config: SimConfig, seed: int, count: int) -> str:
    """Repeats the first cases of a named test."""
    flags = ["--config", sim_config.config, *sim_config.point.flags, "--seed", str(seed), "--count", str(count)]
    flags += ["--memory", sim_config.memory] if sim_config.memory != "hdl" else []
    flags += ["--zero-state"] if sim_config.state_seed == ZERO_STATE else []
    return shlex.join(["convdv", "sim", str(sim_config.test), *flags, *sim_config.source_flags])
