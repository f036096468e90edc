"""Draws random slips of the keyboard or the mind. They share no code with the debugger's edits."""

import re
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

# Each is a pattern, and what may stand in its place.
_SLIPS = (
    (r" \+ ", (" - ",)),
    (r" - ", (" + ",)),
    (r" \* ", (" + ",)),
    (r" == ", (" != ", " >= ")),
    (r" != ", (" == ",)),
    (r" >= ", (" > ",)),
    (r" > ", (" >= ", " < ")),
    (r" < ", (" <= ", " > ")),
    (r" && ", (" || ",)),
    (r" \|\| ", (" && ",)),
    (r" >>> ", (" >> ",)),
    (r"!(?=\w)", ("",)),
    (r" && !?\w+(?=[;) ])", ("",)),
    (r" [+-] \w+(?=[;)])", ("",)),
    (r"(?<=logic )signed ", ("",)),
)
_NUMBER = re.compile(r"(?<![\w'\[:])\d+(?![\w':\]])")
_WIDTH = re.compile(r"(?<=\[) *\d+(?=:0\] \w)")
_NAME = re.compile(r"(?<![\w.'$])[a-z]\w+(?![\w(\[])")
_DECLARED = re.compile(r"\blogic(?: signed)?(?: *\[.*?\])? +([\w, ]+)")
_ASSIGNS = re.compile(r" <?= ")
_LEFT_ALONE = re.compile(r"^\s*(//|`|module|import|parameter)|assert|\$error|\$fatal")


class Slip(NamedTuple):
    """Replaces one line of a file."""

    file: Path  # below the RTL's folder
    line: int
    text: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}  {self.text.strip()}"

    def plant(self, rtl: Path) -> None:
        """Change the file in a copy of the RTL."""
        lines = (rtl / self.file).read_text().split("\n")
        lines[self.line - 1] = self.text
        (rtl / self.file).write_text("\n".join(lines))


def random_slips(rtl: Path, rng: Random) -> list[Slip]:
    """Return one slip for each line that can have one, in a random order."""
    slips = []
    for file in sorted(rtl.rglob("*.sv")):
        text = file.read_text()
        names = sorted({name.strip() for listed in _DECLARED.findall(text) for name in listed.split(",")} - {""})
        for number, line in enumerate(text.split("\n"), start=1):
            code = line.partition("//")[0]
            if not _LEFT_ALONE.search(line) and (versions := list(_versions(code, names, rng))):
                slips.append(Slip(file.relative_to(rtl), number, rng.choice(versions)))
    rng.shuffle(slips)
    return slips


def _versions(line: str, names: list[str], rng: Random) -> Iterator[str]:
    """Yield the line with each slip that it can have, and with at most one wrong name."""

    def replaced(found: re.Match[str], text: object) -> str:
        return f"{line[: found.start()]}{text}{line[found.end() :]}"

    for pattern, others in _SLIPS:
        yield from (replaced(found, rng.choice(others)) for found in re.finditer(pattern, line))
    if not re.search(r"\b(input|output)\b", line):
        for found in _WIDTH.finditer(line):
            yield replaced(found, int(found[0]) - rng.randint(1, max(1, int(found[0]) // 3)))
    if assignment := _ASSIGNS.search(line):
        for found in _NUMBER.finditer(line):
            yield replaced(found, abs(int(found[0]) + rng.choice((-1, 1))))
        if read := [found for found in _NAME.finditer(line, assignment.end()) if found[0] in names]:
            yield replaced(rng.choice(read), rng.choice(names))
