"""A fault, as Yosys's `mutate -list` describes it."""

import re
from typing import NamedTuple

_EFFECTS = {
    "inv": "inverted",
    "const0": "stuck at 0",
    "const1": "stuck at 1",
    "cnot0": "inverted while bit {} is 0",
    "cnot1": "inverted while bit {} is 1",
}


class Mutant(NamedTuple):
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
    return [_parse(number, command) for number, command in enumerate(commands.splitlines(), start=1)]


def _parse(number: int, command: str) -> Mutant:
    options = dict(re.findall(r" -(\w+) (\S+)", command))
    spans = re.findall(r" -src ((?:(?! -src )[^:])+):(\d+)\.\d+(?:-(\d+))?", command)
    # A cell lists each statement around it too, so the shortest span says most.
    file, line, _ = min(spans, key=lambda span: int(span[2] or span[1]) - int(span[1]), default=("unknown", "0", ""))
    effect = _EFFECTS[options["mode"]].format(options.get("ctrlbit"))
    fault = f"{options['cell']}.{options['port']}[{options['portbit']}] {effect}"
    wire = f"{options['wire']}[{options['wirebit']}]" if "wire" in options else ""
    return Mutant(number, file, int(line), fault, wire)
