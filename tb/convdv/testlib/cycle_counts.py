"""Tests that hold fixed jobs, without stalls, to recorded cycle counts."""

import inspect
import json
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from convdv.core.cases import Case, CaseSpec, Conditions, LazySequence
from convdv.core.errors import SetupError
from convdv.core.timing import BusTiming
from convdv.device.base import Device, refusal_of
from convdv.stimulus.data import checkable
from convdv_golden import Job, random_inputs

from .named import NamedTest

FORMAT_VERSION = 1
_BUS_COUNTS = ("cycles", "bytes_read", "bytes_written", "longest_read", "longest_write", "most_reads", "most_writes")


class CycleCountTest(NamedTest):
    """`convdv sim TEST --record` writes the counts of one configuration to `baseline`, beside the test's file."""

    jobs: ClassVar[Mapping[str, Job]]
    baseline: ClassVar[str]
    exact_counts: ClassVar[bool] = False  # no margin, and the bus's counts and the device's `counters` are held too
    count = 0
    mutant_shares = 10

    def __init_subclass__(cls) -> None:
        cls.count = len(getattr(cls, "jobs", ()))

    @classmethod
    def specs(cls, seed: int, count: int, recording: bool = False) -> Sequence[CaseSpec]:
        """The seed gives only the data, since addresses change the cycles."""
        if not (cls.count and hasattr(cls, "baseline")):
            raise SetupError(f"the test {cls.name()} must set `jobs` to a dict of jobs, and `baseline` to a file name")
        return LazySequence(partial(_TimedCase, cls, seed, recording), range(count))

    def timing(self, rng: np.random.Generator) -> BusTiming:
        """With `exact_counts`, a test may choose another for each job. `rng` does not depend on the seed."""
        return BusTiming()

    @classmethod
    def unrecorded(cls, config: str) -> str | None:
        """Why the test would check no count."""
        lacking = [name for name in cls.jobs if name not in cls._counts().get(config, {})]
        return f"{cls._file().name} has no cycles of {lacking[0]} on {config}; --record adds them" if lacking else None

    @classmethod
    def record(cls, device: Device, metrics: Mapping[str, Mapping[str, float]]) -> Path:
        """`metrics` are by job."""
        counts, held = cls._counts(), (*_BUS_COUNTS, *device.counters) if cls.exact_counts else ("cycles",)
        new = {name: {key: int(own[key]) for key in held if key in own} for name, own in metrics.items()}
        known = counts.get(device.config, {}) | {name: own for name, own in new.items() if own.get("cycles")}
        counts[device.config] = {name: known[name] for name in cls.jobs if name in known}
        if not cls.exact_counts:
            counts = {config: {name: it["cycles"] for name, it in own.items()} for config, own in counts.items()}
        text = json.dumps({"version": FORMAT_VERSION, cls._key(): counts}, indent=1)
        cls._file().write_text(re.sub(r"\n {4}|\n {3}(?=})", " ", text) + "\n")  # a line for each job
        return cls._file()

    @classmethod
    def _file(cls) -> Path:
        return Path(inspect.getfile(cls)).parent / cls.baseline

    @classmethod
    def _key(cls) -> str:
        return "counts" if cls.exact_counts else "cycles"

    @classmethod
    def _counts(cls) -> dict[str, Any]:
        """By configuration, job and metric."""
        if not cls._file().exists():
            return {}

        def numbers(entry: Any) -> dict[str, int]:
            return {key: int(it) for key, it in (entry if cls.exact_counts else {"cycles": entry}).items()}

        try:
            document = json.loads(cls._file().read_bytes())
            if document["version"] != FORMAT_VERSION:
                raise ValueError(f"this release reads version {FORMAT_VERSION}, not {document['version']}")
            found = document[cls._key()].items()
            return {config: {name: numbers(it) for name, it in own.items()} for config, own in found}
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
        recorded = {} if self.recording else self.test._counts().get(device.config, {}).get(name, {})
        conditions = Conditions(recorded_cycles=recorded.get("cycles"))
        if self.test.exact_counts:
            timing = self.test().timing(np.random.default_rng(zlib.crc32(name.encode())))
            conditions = replace(conditions, timing=timing, recorded_counts=recorded)
        rng = np.random.default_rng([self.seed, self.number])
        _, inputs = checkable(job, random_inputs(job, rng), rng, device, fixed=("alpha", "beta"))
        return Case(self.name, job, inputs, conditions=conditions)
