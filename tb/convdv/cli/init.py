"""Write a first adapter, and a wrapper if it needs one, from a top module's ports."""

import argparse
import os
import re
import shlex
from pathlib import Path

from convdv.core.errors import SetupError
from convdv.design.description import Design
from convdv.design.file_lists import design_entries, files_of
from convdv.flows.init.adapter import Build, memory_mapped_adapter, streaming_adapter
from convdv.flows.init.ports import plain_defaults, read_module
from convdv.flows.init.protocols import MEMORIES
from convdv.flows.init.recognise import recognise
from convdv.flows.init.report import findings
from convdv.flows.init.wrapper import wrapper_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="Verilog, SystemVerilog, VHDL or a .f list")
    parser.add_argument("--top", required=True, metavar="NAME", help="the top module or entity")
    parser.add_argument("--out", type=Path, default=Path(), metavar="DIR", help="default: the current folder")
    parser.add_argument("--clock", metavar="PORT", help="the main clock, if its name does not show it")
    repeated = {"action": "append", "default": []}
    for flag, name, kind, metavar, text in (
        ("-G", "parameters", _parameter, "NAME=VALUE", "a parameter or generic of the top module"),
        ("-D", "defines", str, "NAME[=VALUE]", "a macro"),
        ("-I", "includes", Path, "DIR", "an include folder"),
    ):
        parser.add_argument(flag, dest=name, type=kind, metavar=metavar, help=text, **repeated)  # type: ignore[arg-type]


def main(args: argparse.Namespace) -> int:
    def flags(start: Path) -> list[str]:
        return [*(f"-D{it}" for it in args.defines), *(f"+incdir+{_relative(it, start)}" for it in args.includes)]

    current, parameters = Path.cwd(), dict(args.parameters)
    entries = design_entries(flags(current), args.files, current, current, "convdv init")
    listed = tuple(entry.text for entry in entries if entry.kind == "flag")
    module = read_module(design := Design(args.top, files_of(entries), (), parameters, listed, False))
    found = recognise(module.ports, args.clock)
    if not found.clocks:
        inputs = ", ".join(it.name for it in module.ports if (it.direction, it.width) == ("input", 1)) or "none"
        raise SetupError(f"no clock of {args.top} was found; name it with --clock. Its inputs of one bit: {inputs}")

    adapter, sources = args.out / "device.py", [_relative(it, args.out) for it in args.files]
    if found.of(MEMORIES):
        wrapper = args.out / f"{args.top}_bench.sv"
        build = Build([*sources, wrapper.name], flags(args.out), {})
        bench = wrapper_text(module, found, plain_defaults(design, module), parameters)
        texts = {adapter: memory_mapped_adapter(module, found, build), wrapper: bench}
    else:
        texts = {adapter: streaming_adapter(module, found, Build(sources, flags(args.out), parameters))}
    if existing := [path for path in texts if os.path.lexists(path)]:
        raise SetupError(f"{existing[0]} exists already, so nothing was written; choose another folder with --out")
    args.out.mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        with path.open("x", encoding="utf-8") as file:
            file.write(text)

    for label, text in findings(module, found):
        print(f"{label:<21}{text}")
    print(f"\nWrote {' and '.join(map(str, texts))}. Fill in each TODO, and then run")
    print(f"  convdv sim conv_fprop --device {shlex.quote(str(adapter))}")
    return 0


def _relative(path: Path, start: Path) -> str:
    return os.path.relpath(path.parent.resolve() / path.name, start.resolve())


def _parameter(text: str) -> tuple[str, int | str]:
    if not (found := re.fullmatch(r"(\w+)=(.+)", text)):
        raise argparse.ArgumentTypeError(f"must be NAME=VALUE, not '{text}'")
    return found[1], int(found[2]) if re.fullmatch(r"-?\d+", found[2]) else found[2]
