"""A problem on its way: a draft as its source gave it, and then a job or a refusal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from convdv.files.job_files import ParsedJob
from convdv.files.names import file_names, printable
from convdv_golden import DType, Job, Layout

MOST_PROBLEMS = 100_000

Family = Literal["conv", "pool", "transpose"]
Kind = Literal["fprop", "dgrad", "wgrad"]

# CUTLASS names a tensor by its place in the forward pass, whatever the direction: x or dx, y or dy, w or dw.
ACTIVATION, OUTPUT, FILTER = ROLES = ("Activation", "Output", "Filter")


@dataclass(frozen=True)
class Settings:
    """All but a problem's shape. What is empty was not said. `types` and `layouts` go by role."""

    kinds: tuple[Kind, ...] = ()
    types: Mapping[str, DType] = field(default_factory=dict)
    layouts: Mapping[str, Layout] = field(default_factory=dict)
    keys: Mapping[str, Any] = field(default_factory=dict)  # of a job file

    def over(self, other: "Settings") -> "Settings":
        """Types go as a set, and so do layouts, since naming one tensor's sets those of the others."""
        keys = {**other.keys, **self.keys}
        return Settings(self.kinds or other.kinds, self.types or other.types, self.layouts or other.layouts, keys)


@dataclass(frozen=True)
class Draft:
    name: str
    origin: str  # such as a file and a line
    family: Family
    shape: Mapping[str, Any]  # keys of a job file
    settings: Settings = field(default_factory=Settings)
    repeats: int = 1
    transposed: bool = False  # `shape` is that of the convolution whose dgrad is this one's forward pass
    requantised: bool = False  # an int8 forward pass gives int8, as in inference
    repacked: bool = False  # the source's tool converts dy to x's layout for wgrad


class Problem(NamedTuple):
    name: str
    origin: str
    job: Job
    repeats: int = 1
    file: ParsedJob | None = None  # a job file that brings its own tensors


class Refused(NamedTuple):
    name: str
    origin: str
    cause: str

    @property
    def message(self) -> str:
        return printable(f"{self.origin}: {self.cause}")


def numbered(entries: Sequence[Problem | Refused]) -> dict[str, Problem | Refused]:
    return dict(zip(file_names([entry.name for entry in entries], "problem"), entries, strict=True))


def is_usual_end(pad_end: int, span: int, stride: int, pad: int) -> bool:
    """Whether a layer could end so: it drops no window that fits the input, and adds none of padding alone."""
    return -stride < pad_end <= max(pad, span - 1)


def end_padding(size: int, span: int, stride: int, pad: int, out: int) -> int:
    """The `pad_end` that gives `out` outputs. It is `pad` where that does, so that equal layers make equal jobs."""
    least = (out - 1) * stride + span - size - pad
    return pad if least <= pad < least + stride else least
