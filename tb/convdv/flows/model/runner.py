"""Does what `convdv model` is asked: reads a model, runs it, and writes and shows the results."""

import time
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig, state_seed
from convdv.core.results import EXIT_FAILED, EXIT_INVALID, EXIT_PASSED, Result
from convdv.files.job_files import check_emitted
from convdv.files.names import printable
from convdv.files.output_folder import OutputFolder, make_folder, refuse_to_overwrite, simulator_files
from convdv.flows.session import Origin, RunOptions, Session, check_sim_config, open_session
from convdv.run.batch import Batch
from convdv.run.console import Console
from convdv.simulators.choice import build_spec

from . import report
from .arrays import model_with_inputs, random_inputs, read_expected, save_arrays
from .emit import job_file_paths, write_job_files
from .page import PAGE_FILE, write_model_page
from .run import Checks, ModelRun
from .share import DEFAULT_MIN_SHARE

DEFAULT_TOP = 5
_TENSORS_FILE = "tensors.npz"
_RANDOM_INPUT_FILE = "random-input.npz"
_VERDICTS_BY_STATUS = {EXIT_PASSED: "PASS", EXIT_FAILED: "FAIL", EXIT_INVALID: "INCOMPLETE"}


@dataclass(frozen=True)
class ModelTask:
    """Says which model to run, on what, and how to check it.

    Attributes:
        file: An .onnx or .tflite file.
        sim_config: The device.
        simulated: Whether the RTL computes the device's layers. If not, its reference does.
        names_device: Whether the user chose the device. If so, its limits apply even without a simulation.
        input_file: The model's inputs. Without one they are random.
        seed: That of random inputs.
        expect_file: Tensors that the run must give.
        against_runtime: Whether the tensors are compared with those of the model's own runtime.
        min_share: The least share of the multiply-adds that the device must do.
        stalls: The seed of random bus timing and addresses, or None for no stalls.
        top: How many of each output's largest values are shown.
        emit_folder: Where the device's layers also go as job files.
    """

    file: Path
    sim_config: SimConfig
    simulated: bool = True
    names_device: bool = False
    input_file: Path | None = None
    seed: int = 1
    expect_file: Path | None = None
    against_runtime: bool = True
    min_share: float = DEFAULT_MIN_SHARE
    stalls: int | None = None
    top: int = DEFAULT_TOP
    emit_folder: Path | None = None


def run_model(task: ModelTask, out: OutputFolder, options: RunOptions) -> int:
    """Run a model, write and show its results, and return the exit status."""
    start = time.monotonic()
    console = options.console
    run = _prepare(task)
    _begin(task, run, out, console)

    facts = {"model": str(task.file), **report.facts(run)}
    with open_session(out, "model", len(run.on_device), task.sim_config, options, **facts) as session:
        try:
            _run_layers(task, run, session)
        finally:  # an interrupted run keeps what it has
            session.facts |= report.facts(run)
            session.caveats += report.caveats(run, task.simulated)
            save_arrays(out.path / _TENSORS_FILE, run.tensors)
        findings = [*report.top_lines(run, task.top), *report.distance_lines(run)]
        if session.tally.exit_status == EXIT_PASSED:
            findings += [f"AGREES with {agreement}" for agreement in run.agreements()]
        console.say("\n".join([*report.table_lines(run), *report.host_lines(run), *findings]))
        if task.emit_folder:
            console.say(f"job files written to {task.emit_folder}: {write_job_files(run, task.emit_folder):,}")

    status = session.tally.exit_status
    cost = f"{time.monotonic() - start:,.1f} s"
    if session.tally.cycles:
        cost = f"{session.tally.cycles:,} cycles in {cost}"
    counts = report.layer_counts(run, session.summary, task.simulated)
    verdict = f"{_VERDICTS_BY_STATUS[status]} {task.file.name}: {counts}; {run.share}; {cost}"
    with session.failures_outrank_disk_errors():
        write_model_page(out.path / PAGE_FILE, run, verdict, [*findings, *(f"NOTE {it}" for it in session.caveats)])
    console.say(f"{verdict}; results in {out.path}, and every layer in its {PAGE_FILE}")
    return status


def _prepare(task: ModelTask) -> ModelRun:
    """Read and check all the input, so that whatever is wrong with it shows before anything is written."""
    check_sim_config(task.sim_config, task.simulated)
    build_spec(task.sim_config)
    device = task.sim_config.load_device()
    model, given_inputs = model_with_inputs(task.file, task.input_file, task.seed)
    expect = (str(task.expect_file), read_expected(task.expect_file, model)) if task.expect_file else None
    checks = Checks(task.against_runtime, expect, task.min_share)
    inputs = random_inputs(model, task.seed) if given_inputs is None else given_inputs
    has_limits = task.simulated or task.names_device
    run = ModelRun(model, inputs, device, checks, task.stalls, has_limits)
    run.check_memory(task.simulated)
    run.runtime_agreement()  # a model that its runtime refuses is bad input too
    return run


def _begin(task: ModelTask, run: ModelRun, out: OutputFolder, console: Console) -> None:
    """Claim the run's files, unless one of them is an input, and save a random input."""
    random_input = out.path / _RANDOM_INPUT_FILE
    own_files = [_TENSORS_FILE, PAGE_FILE]
    reuses_random_input = task.input_file and task.input_file.resolve() == random_input.resolve()
    if not reuses_random_input:
        own_files.append(_RANDOM_INPUT_FILE)
    job_files = job_file_paths(run, task.emit_folder) if task.emit_folder else []

    inputs = [task.file, task.input_file, task.expect_file]
    outputs = [out.path / name for name in (*own_files, "results.json", "results.xml")]
    refuse_to_overwrite(inputs, [*outputs, *out.failures, *job_files], "choose another --out")
    check_emitted(job_files)
    if task.emit_folder:
        make_folder(task.emit_folder)
    out.begin([*own_files, *simulator_files()] if task.simulated else own_files)

    if not task.input_file:
        save_arrays(random_input, run.inputs)
        console.warn(f"note: the input is random, from seed {task.seed}; it is in {random_input}")


def _run_layers(task: ModelTask, run: ModelRun, session: Session) -> None:
    """Run a model's layers in turn, and record each result in the session."""
    sim_config = task.sim_config
    if task.stalls is not None:
        sim_config = replace(sim_config, state_seed=state_seed(task.stalls))
    request = run.request(sim_config)
    where = sim_config.label if task.simulated else "the reference"
    session.console.say(f"{task.file.name}: {len(run.on_device):,} of {len(run.layers):,} layers on {where}")

    results = _simulate(request, session) if task.simulated and run.on_device else run.on_golden()
    with session.console.progress("model", len(run.on_device), "layers") as advance, closing(results):
        for place, result in enumerate(results):
            origin = Origin(request, place) if task.simulated else None
            session.record(place, result, printable(result.name), origin)
            if not result.is_step:
                advance(1)


def _simulate(request: SimRequest, session: Session) -> Generator[Result, None, None]:
    with closing(session.simulate([Batch("", request)])) as found:
        yield from (batch_result.result for batch_result in found)
