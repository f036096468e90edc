"""Code coverage, whichever simulator measured it."""

from typing import NamedTuple

COVERS, LINES, BRANCHES, TOGGLES = METRICS = ("assertion covers", "lines", "branches", "toggles")


class Point(NamedTuple):
    """Names one point of code coverage in one instance."""

    metric: str
    file: str
    line: int
    instance: str
    name: str  # a cover's label, a signal's bit and direction, or the kind of block

    @property
    def where(self) -> str:
        """Return the text that reports show, and that waivers match."""
        return f"{self.file}:{self.line} {self.instance} {self.name}"
