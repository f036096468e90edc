"""The stages of a problem: a draft as its source gave it, and then either a job or a refusal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from convdv.files.job_files import ParsedJob
from convdv.files.names import file_names, printable
from convdv_golden import DType, Job, Layout

MOST_PROBLEMS = 100_000

Family = Literal["conv", "pool", "transpose", "gemm"]
Direction = Literal["fprop", "dgrad", "wgrad"]

JobKeys = Mapping[str, Any]
"""Keys of a job file with their values, which `make_job` has yet to check."""

# CUTLASS names a tensor by its role in the forward pass, whatever the direction.
ACTIVATION = "Activation"  # x or dx
OUTPUT = "Output"  # y or dy
FILTER = "Filter"  # w or dw
ROLES = (ACTIVATION, OUTPUT, FILTER)


@dataclass(frozen=True)
class Settings:
    """Holds all of a problem but its shape. What is empty was not given.

    Attributes:
        directions: The problem runs once in each.
        types: The type of each tensor, by role.
        layouts: The layout of each tensor, by role.
        keys: Any other keys of its job, such as `relu`.
        stores_columns: Whether the result of a matrix product lies column by column.
    """

    directions: tuple[Direction, ...] = ()
    types: Mapping[str, DType] = field(default_factory=dict)
    layouts: Mapping[str, Layout] = field(default_factory=dict)
    keys: JobKeys = field(default_factory=dict)
    stores_columns: bool | None = None

    def over(self, other: "Settings") -> "Settings":
        """Return these settings, with the other's filling the gaps.

        Types are replaced all together, and so are layouts, since naming one tensor's sets those of the others.
        """
        return Settings(
            directions=self.directions or other.directions,
            types=self.types or other.types,
            layouts=self.layouts or other.layouts,
            keys={**other.keys, **self.keys},
            stores_columns=other.stores_columns if self.stores_columns is None else self.stores_columns,
        )


@dataclass(frozen=True)
class Draft:
    """Holds a problem as its source gave it, before the command line's flags and the defaults apply.

    Attributes:
        name: What the reports call it.
        origin: Where it came from, such as a file and a line.
        family: The kind of operation.
        shape: Its sizes and its window.
        settings: Whatever else the source said.
        repeats: How often it counts in the totals.
        transposed: It is a transposed convolution, and `shape` is that of the convolution whose dgrad it is.
        requantised: An int8 forward pass gives int8, as in inference.
        converts_dy: For a wgrad, the source's tool converts dy to the layout of x.
    """

    name: str
    origin: str
    family: Family
    shape: JobKeys
    settings: Settings = field(default_factory=Settings)
    repeats: int = 1
    transposed: bool = False
    requantised: bool = False
    converts_dy: bool = False


class Problem(NamedTuple):
    """Holds a job to be profiled."""

    name: str
    origin: str
    job: Job
    repeats: int = 1
    file: ParsedJob | None = None  # a job file that brings its own tensors

    @property
    def identity(self) -> tuple[Job, ParsedJob | None]:
        """What is equal for problems that need to run only once."""
        return self.job, self.file

    @property
    def is_job_file(self) -> bool:
        return self.origin.lower().endswith(".toml")


class Refused(NamedTuple):
    """Holds a problem that cannot be read or cannot run, and why."""

    name: str
    origin: str
    cause: str

    @property
    def message(self) -> str:
        return printable(f"{self.origin}: {self.cause}")


Entry = Draft | Problem | Refused
"""What a reader gives for one item of its list."""


class Place(NamedTuple):
    """Holds where a problem stands in a list, and the name that it gets if it has none of its own."""

    name: str
    origin: str

    @classmethod
    def of_line(cls, path: Path, number: int) -> Self:
        return cls(f"{path.name}:{number}", f"{path}:{number}")

    def refused(self, cause: object) -> Refused:
        return Refused(self.name, self.origin, str(cause))


def numbered(entries: Sequence[Problem | Refused]) -> dict[str, Problem | Refused]:
    """Return the entries by unique names that suit a file, and that sort in the same order."""
    names = file_names([entry.name for entry in entries], "problem")
    return dict(zip(names, entries, strict=True))
