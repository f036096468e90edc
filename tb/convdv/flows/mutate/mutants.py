"""Reads the faults that Yosys's `mutate -list` has chosen."""

import re
from typing import NamedTuple

_OPTION = re.compile(r" -(\w+) (\S+)")
_SOURCE_SPAN = re.compile(r" -src ((?:(?! -src )[^:])+):(\d+)\.\d+(?:-(\d+))?")  # the file, and its first and last line
_EFFECTS = {
    "inv": "inverted",
    "const0": "stuck at 0",
    "const1": "stuck at 1",
    "cnot0": "inverted while bit {} is 0",
    "cnot1": "inverted while bit {} is 1",
}


class Mutant(NamedTuple):
    """Describes one fault, and where in the sources it lies."""

    number: int  # from 1
    file: str  # as Yosys read it
    line: int  # 0 if the cell has no source
    fault: str
    wire: str  # empty if the bit has no name in the RTL

    @property
    def switch(self) -> str:
        """The netlist's input that turns the fault on."""
        return f"convdv_mutant_{self.number}"


def parse_mutants(commands: str) -> list[Mutant]:
    """Return a mutant for each line of Yosys's commands."""
    return [_parse(number, command) for number, command in enumerate(commands.splitlines(), start=1)]


def _parse(number: int, command: str) -> Mutant:
    options = dict(_OPTION.findall(command))
    file, line = _source_line(command)
    effect = _EFFECTS[options["mode"]].format(options.get("ctrlbit"))
    fault = f"{options['cell']}.{options['port']}[{options['portbit']}] {effect}"
    wire = f"{options['wire']}[{options['wirebit']}]" if "wire" in options else ""
    return Mutant(number, file, line, fault, wire)


def _source_line(command: str) -> tuple[str, int]:
    """Return where the cell's shortest span starts. A cell lists each statement around it too, which say less."""
    spans = [(file, int(first), int(last or first)) for file, first, last in _SOURCE_SPAN.findall(command)]
    if not spans:
        return "unknown", 0
    lengths = [last - first for _, first, last in spans]
    file, first, _ = spans[lengths.index(min(lengths))]
    return file, first
