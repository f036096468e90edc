"""Run a whole ONNX or TFLite model, and compare it with the model's own runtime."""

import argparse
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from convdv.files.output_folder import output_folder
from convdv.flows.model.runner import DEFAULT_TOP, ModelTask, run_model
from convdv.flows.model.share import DEFAULT_MIN_SHARE

from .options import add_run_options, run_options_from, sim_config_from, whole_number


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="FILE", help="an .onnx or .tflite file")
    parser.add_argument("--input", type=Path, metavar="FILE", help="an .npy, or an .npz of several inputs by name")
    parser.add_argument("--seed", type=whole_number, default=1, help="of a random input, without --input (default: 1)")
    parser.add_argument("--expect", type=Path, metavar="FILE", help="an .npz of tensors that the run must give")
    parser.add_argument("--no-runtime", action="store_true", help="do not compare with onnxruntime or LiteRT")
    parser.add_argument(
        "--min-share",
        type=_share,
        default=DEFAULT_MIN_SHARE,
        metavar="SHARE",
        help=f"of the multiply-adds, which the device must do (default: {DEFAULT_MIN_SHARE})",
    )
    parser.add_argument(
        "--top",
        type=whole_number,
        default=DEFAULT_TOP,
        metavar="N",
        help=f"largest results shown (default: {DEFAULT_TOP})",
    )
    parser.add_argument("--emit", type=Path, metavar="DIR", help="also write the device's layers as job files")
    parser.add_argument("--out", type=Path, default=Path("out/model"), metavar="DIR", help="default: out/model")
    add_run_options(parser)


def main(args: argparse.Namespace) -> int:
    with output_folder(args.out) as out:
        task = ModelTask(
            file=args.model,
            sim_config=replace(sim_config_from(args), waves=args.waves),
            simulated=args.on == "rtl",
            names_device=args.names_device,
            input_file=args.input,
            seed=args.seed,
            expect_file=args.expect,
            against_runtime=not args.no_runtime,
            min_share=args.min_share,
            stalls=args.stalls,
            top=args.top,
            emit_folder=args.emit,
        )
        return run_model(task, out, run_options_from(args))


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 <= float(text) <= 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a number from 0 to 1, not {text!r}")
