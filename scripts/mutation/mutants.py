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
    number: int  # from 1; 0 selects no fault
    file: str
    line: int
    fault: str
    wire: str  # empty if the bit has no name in the RTL

    @property
    def key(self) -> str:
        """Names the fault itself and not its index in the sample, so that it cannot come to mean another."""
        return f"{self.file}:{self.line} {self.fault}"


def parse_mutants(commands: str) -> list[Mutant]:
    return [_parse(command) for command in commands.splitlines() if command.strip()]


def _parse(command: str) -> Mutant:
    options = dict(re.findall(r" -(\w+) (\S+)", command))
    number = re.findall(r" -ctrl \S+ \d+ (\d+)", command)[0]
    spans = re.findall(r" -src ([^:\s]+):(\d+)\.\d+(?:-(\d+))?", command)
    # A cell lists each statement around it too, so the shortest span says most.
    file, line, _ = min(spans, key=lambda span: int(span[2] or span[1]) - int(span[1]), default=("unknown", "0", ""))
    effect = _EFFECTS[options["mode"]].format(options.get("ctrlbit"))
    fault = f"{options['cell']}.{options['port']}[{options['portbit']}] {effect}"
    wire = f"{options['wire']}[{options['wirebit']}]" if "wire" in options else ""
    return Mutant(int(number), file, int(line), fault, wire)
