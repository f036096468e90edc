"""Runs a named test or some jobs from Python, such as from a pytest. The commands use the same code.

def test_convolutions(tmp_path):
    convdv.run_test("conv_fprop", device="device.py", out=tmp_path, count=20).check()
"""

import inspect
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from convdv.config.device_choice import adapter_file
from convdv.config.sim_config import Sim, SimConfig
from convdv.core.cases import Arrays
from convdv.core.errors import CheckError, SetupError, suggest
from convdv.core.point import Point, Value
from convdv.core.results import Failure, Result, Status
from convdv.device.adapter import device_class
from convdv.device.base import Device
from convdv.files.job_files import find_job_files
from convdv.files.output_folder import output_folder
from convdv.files.result_files import labelled
from convdv.flows.jobs.preparation import JobSettings
from convdv.flows.jobs.run import run_job_files
from convdv.flows.session import RunOptions, Session
from convdv.flows.sim import SimSettings, run_named_test
from convdv_golden import Job, save_job

PathName = str | os.PathLike[str]
DeviceName = PathName | type[Device]
JobSource = PathName | Job | tuple[Job, Arrays]


@dataclass(frozen=True)
class JobResult:
    """Holds what became of one job. It is true only if the job passed.

    Attributes:
        name: The job's name in the result files, such as `job-17`.
        status: `passed`, `failed`, or `invalid` if the job could not run.
        failure: The check that failed, or None.
        error: Why an invalid job could not run, or None.
        folder: The folder that replays a failure, or None.
        outputs: What the device wrote, in logical order, by key: `out`, and any other result of the job.
        cycles: The cycles that the job took, or None if it did not end.
        metrics: The job's counters, as in results.json.
    """

    name: str
    status: Status
    failure: Failure | None
    error: str | None
    folder: Path | None
    outputs: Arrays
    cycles: int | None
    metrics: Mapping[str, float]

    def __bool__(self) -> bool:
        return self.status == "passed"


@dataclass(frozen=True, repr=False)
class RunResult:
    """Holds the verdict of `run_test` or `run_jobs`. It is true only if the run passed.

    Attributes:
        passed: Whether there was a job, and every job ran, was checked and passed. A run whose tolerances left most
            outputs unchecked has not passed.
        summary: The counts in words, such as `19 passed, 1 failed`.
        jobs: The result of each job that was reached, in order.
        cycles: The cycles of all jobs together.
        caveats: What the run did not exercise or check.
        folder: The output folder, with results.json, results.xml and the logs.
    """

    passed: bool
    summary: str
    jobs: tuple[JobResult, ...]
    cycles: int
    caveats: tuple[str, ...]
    folder: Path

    @property
    def failures(self) -> tuple[JobResult, ...]:
        """The jobs that failed or could not run. A run that checked nothing has none, and has still not passed."""
        return tuple(job for job in self.jobs if not job)

    def check(self) -> "RunResult":
        """Return this result if the run passed. Raise CheckError, an AssertionError, with its failures if not."""
        __tracebackhide__ = True  # pytest then points at the caller
        if not self.passed:
            raise CheckError(repr(self))
        return self

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        lines = [f"{'PASS' if self.passed else 'FAIL'}: {self.summary}; results in {self.folder}"]
        for job in self.failures:
            if job.failure:
                lines += [f"{job.name}: {job.failure.summary}", *labelled(job.failure.details)]
            else:
                lines.append(f"{job.name}: {job.error}")
        return "\n".join(lines)


def run_test(
    name: str,
    *,
    out: PathName,
    device: DeviceName | None = None,
    seed: int = 1,
    count: int | None = None,
    config: str | None = None,
    parameters: Mapping[str, Value] | None = None,
    rtl: PathName | None = None,
    sim: Sim | None = None,
    waves: bool = False,
    workers: int | None = 1,
    debug: bool = False,
) -> RunResult:
    """Run a named test, as `convdv sim` does. It prints nothing.

    Args:
        name: A name from `convdv list`.
        out: The output folder. A second run into it replaces the first one's results and failures.
        device: An adapter's file, a plug-in's name, or an adapter's class. None is the default device.
        seed: Decides the jobs, their data and their timing.
        count: How many jobs. None is the test's own number.
        config: One of the device's configurations. None is `default`.
        parameters: Parameters of the top module, over the configuration's.
        rtl: Another copy of the device's sources.
        sim: `verilator` or `icarus`. None is Verilator.
        waves: Whether to write waves.fst.
        workers: Among how many simulators the jobs are shared. None is one for each core.
        debug: Whether to minimise, localise and report the first failure of each kind. Failures are always saved.

    Returns:
        The verdict, and each job's result with its outputs. A failure raises nothing; `RunResult.check` does.

    Raises:
        SetupError: If an argument, the adapter or the design is wrong, so that nothing was checked.
    """
    _check_numbers(seed=(seed, 0), count=(count, 0), workers=(workers, 1))
    options = RunOptions(workers=workers, debug=debug, keeps_outputs=True)
    with output_folder(Path(out)) as folder:
        sim_config = _sim_config(device, config, parameters, rtl, sim, waves)
        return _run_result(run_named_test(SimSettings(name, seed, count), sim_config, folder, options))


def run_jobs(
    jobs: Iterable[JobSource],
    *,
    out: PathName,
    device: DeviceName | None = None,
    stalls: int | None = None,
    config: str | None = None,
    parameters: Mapping[str, Value] | None = None,
    rtl: PathName | None = None,
    sim: Sim | None = None,
    waves: bool = False,
    workers: int | None = None,
    debug: bool = False,
) -> RunResult:
    """Run jobs on the device and check each against its reference, as `convdv run` does. It prints nothing.

    Args:
        jobs: Each is a job file, a folder of them, a `Job`, or a `Job` with a dict of arrays as a job file's
            `tensors` has them: the inputs, and perhaps `expect`. A `Job` alone gets random inputs from its seed.
            A `Job` is named by its place in the list: `job-1`, `job-2` and so on.
        stalls: The seed of random bus timing and addresses. None is no stalls, or a replay's own.
        config: One of the device's configurations. None is `default`, or a replay's own.
        sim: `verilator` or `icarus`. None is Verilator, or a replay's own.
        workers: The most simulators at a time. None is one for each core.
        out, device, parameters, rtl, waves, debug: As for `run_test`.

    Returns:
        The verdict, and each job's result with its outputs. A job that cannot run is `invalid`, and the others run.

    Raises:
        SetupError: If an argument, the adapter or the design is wrong, so that nothing was checked.
    """
    if isinstance(jobs, str | os.PathLike | Job):
        raise SetupError(f"jobs: must be a list, such as [{jobs!r}]")
    _check_numbers(stalls=(stalls, 0), workers=(workers, 1))
    options = RunOptions(workers=workers, debug=debug, keeps_outputs=True)
    with output_folder(Path(out)) as folder, TemporaryDirectory(prefix="convdv-") as scratch:
        sim_config = _sim_config(device, config, parameters, rtl, sim, waves)
        settings = JobSettings(sim_config, has_config=bool(config), has_sim=bool(sim), stalls=stalls)
        files = [_job_file(job, Path(scratch, f"job-{number}.toml")) for number, job in enumerate(jobs, start=1)]
        return _run_result(run_job_files(find_job_files(files, folder.path), settings, folder, options))


def _check_numbers(**arguments: tuple[int | None, int]) -> None:
    """Check arguments that are each given with the least value that they may have."""
    for name, (value, least) in arguments.items():
        if value is not None and (type(value) is not int or value < least):
            raise SetupError(f"{name}: must be a whole number of at least {least}, not {value!r}")


def _sim_config(
    device: DeviceName | None,
    config: str | None,
    parameters: Mapping[str, Value] | None,
    rtl: PathName | None,
    sim: Sim | None,
    waves: bool,
) -> SimConfig:
    """Return the simulation that the arguments of `run_test` or `run_jobs` ask for."""
    if sim is not None and sim not in get_args(Sim):
        raise SetupError(f"sim: '{sim}' is unknown{suggest(str(sim), get_args(Sim))}")
    try:
        point = Point(tuple((parameters or {}).items()))
    except ValueError as error:
        raise SetupError(f"parameters: {error}") from None
    sim_config = SimConfig(
        rtl=Path(rtl) if rtl else None, waves=waves, device=_adapter(device), point=point, sim=sim or "verilator"
    )
    return sim_config.with_config(config or sim_config.config)


def _adapter(device: DeviceName | None) -> Path | None:
    if device is None:
        return None
    if not isinstance(device, type):
        return adapter_file(os.fspath(device))
    # The simulator is another process, which can only load the class from its file.
    path = Path(inspect.getfile(device))
    is_top_level = device.__qualname__ == device.__name__
    if not is_top_level or device_class(path.absolute()).__name__ != device.__name__:
        raise SetupError(f"device: {device.__qualname__} must be the one device that {path} defines at its top level")
    return path


def _job_file(job: JobSource, scratch_file: Path) -> Path:
    """Return the file or folder of a job. One that is in memory is first written to `scratch_file`."""
    match job:
        case str() | os.PathLike():
            return Path(job)
        case Job():
            save_job(scratch_file, job)
        case (Job() as keys, Mapping() as arrays):
            save_job(scratch_file, keys, arrays)
        case _:
            raise SetupError(f"jobs: each must be a path, a Job, or a Job with its arrays, not {job!r}")
    return scratch_file


def _run_result(session: Session) -> RunResult:
    jobs = tuple(map(_job_result, session.results()))
    passed = session.section.has_passed
    return RunResult(passed, session.summary, jobs, session.tally.cycles, tuple(session.caveats), session.out.path)


def _job_result(result: Result) -> JobResult:
    cycles = result.metrics.get("cycles")
    return JobResult(
        name=result.name,
        status=result.status,
        failure=result.failure,
        error=result.invalid,
        folder=result.folder,
        outputs=result.outputs,
        cycles=None if cycles is None else int(cycles),
        metrics=result.metrics,
    )
