"""Tests that hold fixed jobs, without stalls, to recorded cycle counts."""

import inspect
import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from convdv_golden import Job, random_inputs

from ..core.cases import Case, CaseSpec, Conditions, LazySequence
from ..core.device import Device, refusal_of
from ..core.errors import SetupError
from .named import NamedTest

FORMAT_VERSION = 1


class CycleCountTest(NamedTest):
    """`convdv sim TEST --record` writes the counts of one configuration to `baseline`, beside the test's file."""

    jobs: ClassVar[Mapping[str, Job]]
    baseline: ClassVar[str]
    count = 0

    def __init_subclass__(cls) -> None:
        cls.count = len(getattr(cls, "jobs", ()))

    @classmethod
    def specs(cls, seed: int, count: int, recording: bool = False) -> Sequence[CaseSpec]:
        """The seed gives only the data, since addresses change the cycles."""
        if not (cls.count and hasattr(cls, "baseline")):
            raise SetupError(f"the test {cls.name()} must set `jobs` to a dict of jobs, and `baseline` to a file name")
        return LazySequence(partial(_TimedCase, cls, seed, recording), range(count))

    @classmethod
    def unrecorded(cls, config: str) -> str | None:
        """Why the test would check no count."""
        lacking = [name for name in cls.jobs if name not in cls._counts().get(config, {})]
        return f"{cls._file().name} has no cycles of {lacking[0]} on {config}; --record adds them" if lacking else None

    @classmethod
    def record(cls, config: str, cycles: Mapping[str, int]) -> Path:
        counts = cls._counts()
        counts[config] = {name: cycles.get(name) or counts.get(config, {}).get(name) for name in cls.jobs}
        counts[config] = {name: count for name, count in counts[config].items() if count}
        cls._file().write_text(json.dumps({"version": FORMAT_VERSION, "cycles": counts}, indent=1) + "\n")
        return cls._file()

    @classmethod
    def _file(cls) -> Path:
        return Path(inspect.getfile(cls)).parent / cls.baseline

    @classmethod
    def _counts(cls) -> dict[str, Any]:
        if not cls._file().exists():
            return {}
        try:
            document = json.loads(cls._file().read_bytes())
            if document["version"] != FORMAT_VERSION:
                raise ValueError(f"this release reads version {FORMAT_VERSION}, not {document['version']}")
            return {config: {name: int(it) for name, it in own.items()} for config, own in document["cycles"].items()}
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise SetupError(f"{cls._file()}: is no file of recorded cycles: {error!r}") from None


class _TimedCase(NamedTuple):
    test: type[CycleCountTest]
    seed: int
    recording: bool
    number: int  # from 0

    @property
    def name(self) -> str:
        lap, index = divmod(self.number, self.test.count)
        return list(self.test.jobs)[index] + (f"-{lap + 1}" if lap else "")

    def load(self, device: Device) -> Case:
        name, job = list(self.test.jobs.items())[self.number % self.test.count]
        if cause := refusal_of(device, job):
            raise SetupError(f"the test {self.test.name()} cannot run {name}: {cause}")
        recorded = None if self.recording else self.test._counts().get(device.config, {}).get(name)
        inputs = random_inputs(job, np.random.default_rng([self.seed, self.number]))
        return Case(self.name, job, inputs, conditions=Conditions(recorded_cycles=recorded))
