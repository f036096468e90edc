"""Write a first adapter from a top module's ports, and a GitHub workflow that runs its regression."""

import argparse
import re
import shlex
from pathlib import Path

from convdv.flows.init import InitRequest, write_adapter, write_workflow


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="Verilog, SystemVerilog, VHDL or a .f list")
    parser.add_argument("--top", required=True, metavar="NAME", help="the top module or entity")
    parser.add_argument("--out", type=Path, default=Path(), metavar="DIR", help="default: the current folder")
    parser.add_argument("--no-workflow", action="store_true", help="write only the adapter")
    parser.add_argument("--clock", metavar="PORT", help="the main clock, if its name does not show it")
    parser.add_argument("--list-root", type=Path, metavar="DIR", help="where the paths in a .f list start")
    cells_help = "xilinx, intel, lattice, or a folder of the vendor's models"
    parser.add_argument("--cells", action="append", default=[], metavar="VENDOR", help=cells_help)
    parser.add_argument(
        "-G",
        dest="parameters",
        type=_parameter,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="a parameter or generic of the top module",
    )
    parser.add_argument("-D", dest="defines", action="append", default=[], metavar="NAME[=VALUE]", help="a macro")
    parser.add_argument(
        "-I", dest="includes", type=Path, action="append", default=[], metavar="DIR", help="an include folder"
    )


def main(args: argparse.Namespace) -> int:
    adapter = args.out / "device.py"
    parameters = dict(args.parameters)
    request = InitRequest(
        args.top, args.files, parameters, args.defines, args.includes, args.clock, args.list_root, args.cells
    )
    written = write_adapter(request, adapter)
    for label, text in written.findings:
        print(f"{label:<20} {text}")
    print(f"\nWrote {adapter}. Fill in each TODO, and then run")
    print(f"  convdv sim {written.first_test} --device {shlex.quote(str(adapter))}")
    print(f"  convdv regress --device {shlex.quote(str(adapter))}  # every test that suits the limits")
    if not args.no_workflow:
        cell_models = [path for path in map(Path, args.cells) if path.exists()]
        print("", *write_workflow(adapter, written.design, [*args.files, *args.includes, *cell_models]), sep="\n")
    return 0


def _parameter(text: str) -> tuple[str, int | str]:
    found = re.fullmatch(r"([\w.]+)=(.+)", text)
    if not found:
        raise argparse.ArgumentTypeError(f"must be NAME=VALUE, not '{text}'")
    name, value = found.groups()
    return name, int(value) if re.fullmatch(r"-?\d+", value) else value
