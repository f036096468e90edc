"""Collects the problems that a command names, from all its sources."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from convdv.core.errors import SetupError
from convdv.device.base import Device
from convdv.run.console import Console
from convdv_golden import is_model_file

from .arguments import SHAPE
from .problem import Entry, Problem, Refused
from .readers import models
from .readers.flags import FlagValues, flag_drafts, flag_settings, read_flags
from .readers.networks import NETWORKS
from .readers.sources import read_source
from .resolve import Overrides, default_layout
from .selection import limited, picked, resolved


@dataclass(frozen=True)
class ProblemList:
    """Says where the problems come from, and what to change in them.

    Attributes:
        networks: Names of built-in networks.
        files: Lists, job files, folders of job files, and models.
        flags: The comma list of each of cutlass_profiler's arguments that was given, by its name.
        operation: The one operation that the problems must have, if any.
        model_inputs: What settles the dynamic sizes of the models among `files`.
        batch: Replaces the batch of every problem.
        only: Patterns of the names to keep.
        skip: Patterns of the names to leave out.
    """

    networks: Sequence[str] = ()
    files: Sequence[Path] = ()
    flags: Mapping[str, str] = field(default_factory=dict)
    operation: str | None = None
    model_inputs: models.ModelInputs = field(default_factory=models.ModelInputs)
    batch: int | None = None
    only: Sequence[str] = ()
    skip: Sequence[str] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.networks or self.files or self.flags or self.operation)

    def read(self, device: Device, out: Path, console: Console) -> list[Problem | Refused]:
        """Return the problems for a device. `out` is the run's output folder, in which no job is looked for."""
        if self.is_empty:
            raise SetupError("give --network NAME, --from FILE, or flags such as --operation=conv2d --h=8:32:8")
        self.model_inputs.check(self.files)
        flags = read_flags(self.flags)
        entries = limited(self._entries(flags, device, out, console))
        overrides = Overrides(flag_settings(flags), self.operation, self.batch, default_layout(device))
        return list(resolved(picked(entries, self.only, self.skip), overrides))

    def _entries(self, flags: FlagValues, device: Device, out: Path, console: Console) -> Iterator[Entry]:
        if not (self.networks or self.files):
            yield from flag_drafts(flags, self.operation)
            return
        if shape_flag := next((name for name in SHAPE if name in flags), None):
            hint = "; --batch replaces their batch" if shape_flag == "n" else ""
            raise SetupError(f"--{shape_flag}: --network and --from bring their own shapes{hint}")
        for name in self.networks:
            yield from NETWORKS[name]()
        for path in self.files:
            if is_model_file(path) and not path.is_dir():
                yield from models.read_problems(path, self.model_inputs, device, console.say)
            else:
                yield from read_source(path, device, self.operation, out)
