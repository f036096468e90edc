"""Run a whole ONNX or TFLite model, and compare it with the model's own runtime."""

import argparse
import sys
import time
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from convdv.config.channel import SimRequest
from convdv.config.sim_config import state_seed
from convdv.core.errors import SetupError
from convdv.core.results import Result
from convdv.files.job_files import check_emitted
from convdv.files.names import printable
from convdv.files.output_folder import OutputFolder, output_folder, simulator_files
from convdv.flows.model import emit, report
from convdv.flows.model.arrays import model_with_inputs, random_inputs, read_expected, save_arrays
from convdv.flows.model.run import Checks, ModelRun
from convdv.flows.model.share import DEFAULT_MIN_SHARE
from convdv.run.executor import Batch
from convdv.simulators.choice import build_spec

from .options import add_run_options, check_run_options, make_folder, sim_config_from, whole_number
from .progress import progress
from .session import Session, session

_TENSORS, _RANDOM_INPUT = "tensors.npz", "random-input.npz"
_VERDICTS = ("PASS", "FAIL", "INCOMPLETE")  # by exit status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="FILE", help="an .onnx or .tflite file")
    parser.add_argument("--input", type=Path, metavar="FILE", help="an .npy, or an .npz of several inputs by name")
    parser.add_argument("--seed", type=whole_number, default=1, help="of a random input, without --input (default: 1)")
    parser.add_argument("--expect", type=Path, metavar="FILE", help="an .npz of tensors that the run must give")
    parser.add_argument("--no-runtime", action="store_true", help="do not compare with onnxruntime or LiteRT")
    help = f"of the multiply-adds, which the device must do (default: {DEFAULT_MIN_SHARE})"
    parser.add_argument("--min-share", type=_share, default=DEFAULT_MIN_SHARE, metavar="SHARE", help=help)
    parser.add_argument("--top", type=whole_number, default=5, metavar="N", help="largest results shown (default: 5)")
    parser.add_argument("--emit", type=Path, metavar="DIR", help="also write the device's layers as job files")
    parser.add_argument("--out", type=Path, default=Path("out/model"), metavar="DIR", help="default: out/model")
    add_run_options(parser)


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a number from 0 to 1, not {text!r}")


def main(args: argparse.Namespace) -> int:
    start, simulated = time.monotonic(), args.on == "rtl"
    with output_folder(args.out) as out:
        run = _prepared(args, out)
        with session(out, "model", len(run.on_device), args, model=str(args.model), **report.facts(run)) as running:
            try:
                _run_layers(run, running, args)
            finally:  # an interrupted run keeps what it has
                running.facts |= report.facts(run)
                running.caveats += report.caveats(run, simulated)
                save_arrays(out.path / _TENSORS, run.tensors)
            _print_report(run, args, has_passed=not running.tally.exit_status)
    status, hosted = running.tally.exit_status, sum(position not in run.on_device for position in run.results)
    where = "the device" if simulated else "the reference"
    parts = [f"{running} on {where}" if run.on_device else f"{running}, with no layer on {where}"]
    parts += [f"{hosted:,} on the host"] * bool(hosted)
    if run.results and (left := len(run.layers) - len(run.results)):
        parts.append(f"{left:,} not run")
    cycles = f"{running.tally.cycles:,} cycles in " * bool(running.tally.cycles)
    seconds = f"{cycles}{time.monotonic() - start:,.1f} s"
    print(f"{_VERDICTS[status]} {args.model.name}: {', '.join(parts)}; {run.share}; {seconds}; results in {out.path}")
    return status


def _prepared(args: argparse.Namespace, out: OutputFolder) -> ModelRun:
    """Everything that can be wrong with the input shows here, before anything is written."""
    sim_config = sim_config_from(args)
    check_run_options(args)
    build_spec(sim_config)
    device = sim_config.load_device()
    model, given = model_with_inputs(args.model, args.input, args.seed)
    expect = args.expect and (str(args.expect), read_expected(args.expect, model))
    checks = Checks(not args.no_runtime, expect, args.min_share)
    inputs = random_inputs(model, args.seed) if given is None else given
    run = ModelRun(model, inputs, device, checks, args.stalls, has_limits=args.on == "rtl" or bool(args.device))
    run.check_memory(simulated=args.on == "rtl")

    is_rerun = args.input and args.input.resolve() == (out.path / _RANDOM_INPUT).resolve()
    own = [_TENSORS, *[_RANDOM_INPUT] * (not is_rerun)]
    emitted = emit.paths(run, args.emit) if args.emit else []
    written = [*(out.path / name for name in (*own, "results.json", "results.xml")), *out.failures, *emitted]
    doomed = {path.resolve() for path in written}
    for source in filter(None, (args.model, args.input, args.expect)):
        if doomed.intersection([source.resolve(), *source.resolve().parents]):
            raise SetupError(f"{source} is an input, and the run would overwrite it; choose another --out")
    check_emitted(emitted)
    run.runtime  # noqa: B018 (a model that its runtime refuses is bad input too)
    if args.emit:
        make_folder(args.emit)
    out.begin([*own, *simulator_files() * (args.on == "rtl")])
    if given is None:
        save_arrays(out.path / _RANDOM_INPUT, inputs)
        print(f"note: the input is random, from seed {args.seed}; it is in {out.path / _RANDOM_INPUT}", file=sys.stderr)
    return run


def _run_layers(run: ModelRun, running: Session, args: argparse.Namespace) -> None:
    sim_config = replace(sim_config_from(args), waves=args.waves)
    if args.stalls is not None:
        sim_config = replace(sim_config, state_seed=state_seed(args.stalls))
    request, where = run.request(sim_config), sim_config.label if args.on == "rtl" else "the reference"
    print(f"{args.model.name}: {len(run.on_device):,} of {len(run.layers):,} layers on {where}")
    results = _on_rtl(request, running) if args.on == "rtl" and run.on_device else run.on_golden()
    with progress("model", len(run.on_device), "layers") as advance, closing(results):
        for place, result in enumerate(results):
            running.record(place, result, printable(result.name))
            if args.on == "rtl":
                running.keep(place, result, request, place)
            advance(not result.is_step)


def _on_rtl(request: SimRequest, running: Session) -> Generator[Result, None, None]:
    with closing(running.simulate([Batch("", request)])) as found:
        yield from (result for _, _, result in found)


def _print_report(run: ModelRun, args: argparse.Namespace, has_passed: bool) -> None:
    lines = [*report.table_lines(run), *report.host_lines(run), *report.top_lines(run, args.top)]
    if has_passed:
        lines += [f"AGREES with {agreement}" for agreement in run.agreements]
    print("\n".join(lines))
    if args.emit:
        print(f"job files written to {args.emit}: {emit.emit(run, args.emit):,}")
