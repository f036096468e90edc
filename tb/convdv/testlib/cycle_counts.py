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
from convdv.device.job_options import job_for
from convdv.stimulus.data import BLEND_KEYS, checkable
from convdv_golden import Job, random_inputs

from .named import NamedTest

FORMAT_VERSION = 1
_BUS_COUNTS = ("cycles", "bytes_read", "bytes_written", "longest_read", "longest_write", "most_reads", "most_writes")
_BREAKS_WITHIN_A_JOB = re.compile(r"\n {4}|\n {3}(?=})")  # the line breaks of JSON with an indent of 1

_Counts = dict[str, dict[str, dict[str, int]]]
"""The recorded counts, by configuration, job and metric."""


class CycleCountTest(NamedTest):
    """Holds fixed jobs to their recorded cycles. `convdv sim TEST --record` records those of one configuration.

    Attributes:
        jobs: The jobs, by name.
        baseline: The name of the file of counts, which lies beside the test's file.
        exact_counts: Whether there is no margin, and the bus's counts and the device's `counters` are held too.
    """

    jobs: ClassVar[Mapping[str, Job]]
    baseline: ClassVar[str]
    exact_counts: ClassVar[bool] = False
    count = 0
    mutant_shares = 10

    def __init_subclass__(cls) -> None:
        cls.count = len(getattr(cls, "jobs", ()))

    @classmethod
    def specs(cls, seed: int, count: int, recording: bool = False) -> Sequence[CaseSpec]:
        """Return `count` makers of cases, which go round the jobs, and check no counts if `recording`.

        `seed` gives only the data, since addresses change the cycles.
        """
        if not (cls.count and hasattr(cls, "baseline")):
            raise SetupError(f"the test {cls.name()} must set `jobs` to a dict of jobs, and `baseline` to a file name")
        return LazySequence(partial(_TimedCase, cls, seed, recording), range(count))

    def timing(self, rng: np.random.Generator) -> BusTiming:
        """Return no stalls. With `exact_counts`, a test may draw some from `rng`, which follows the job's name."""
        return BusTiming()

    @classmethod
    def unrecorded(cls, config: str) -> str | None:
        """Return why the test would check no count on a configuration, or None."""
        recorded = cls._counts().get(config, {})
        lacking = [name for name in cls.jobs if name not in recorded]
        return f"{cls._file().name} has no cycles of {lacking[0]} on {config}; --record adds them" if lacking else None

    @classmethod
    def record(cls, device: Device, metrics: Mapping[str, Mapping[str, float]]) -> Path:
        """Put the `metrics` of each job, by its name, into the file under the device's configuration. Return that."""
        held = (*_BUS_COUNTS, *device.counters) if cls.exact_counts else ("cycles",)
        counts = cls._counts()
        known = counts.get(device.config, {})
        for name, measured in metrics.items():
            if measured.get("cycles"):
                known[name] = {metric: int(measured[metric]) for metric in held if metric in measured}
        counts[device.config] = {name: known[name] for name in cls.jobs if name in known}
        stored = {
            config: {name: entry if cls.exact_counts else entry["cycles"] for name, entry in by_job.items()}
            for config, by_job in counts.items()
        }
        text = json.dumps({"version": FORMAT_VERSION, cls._key(): stored}, indent=1)
        cls._file().write_text(_BREAKS_WITHIN_A_JOB.sub(" ", text) + "\n")
        return cls._file()

    @classmethod
    def _file(cls) -> Path:
        return Path(inspect.getfile(cls)).parent / cls.baseline

    @classmethod
    def _key(cls) -> str:
        """Return the file's key. Under "cycles" each job has one number, and under "counts" one for each metric."""
        return "counts" if cls.exact_counts else "cycles"

    @classmethod
    def _counts(cls) -> _Counts:
        """Read the file of recorded counts."""
        if not cls._file().exists():
            return {}

        def by_metric(entry: Any) -> dict[str, int]:
            written = entry if cls.exact_counts else {"cycles": entry}
            return {metric: int(count) for metric, count in written.items()}

        try:
            document = json.loads(cls._file().read_bytes())
            if document["version"] != FORMAT_VERSION:
                raise ValueError(f"this release reads version {FORMAT_VERSION}, not {document['version']}")
            return {
                config: {name: by_metric(entry) for name, entry in by_job.items()}
                for config, by_job in document[cls._key()].items()
            }
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise SetupError(f"{cls._file()}: is no file of recorded cycles: {error!r}") from None


class _TimedCase(NamedTuple):
    """Makes one case of a `CycleCountTest`."""

    test: type[CycleCountTest]
    seed: int
    recording: bool
    number: int  # from 0

    @property
    def job_name(self) -> str:
        return list(self.test.jobs)[self.number % self.test.count]

    @property
    def name(self) -> str:
        lap = self.number // self.test.count
        return f"{self.job_name}-{lap + 1}" if lap else self.job_name

    def load(self, device: Device) -> Case:
        job = job_for(device, self.test.jobs[self.job_name])
        if cause := refusal_of(device, job):
            raise SetupError(f"the test {self.test.name()} cannot run {self.job_name}: {cause}")
        recorded = {} if self.recording else self.test._counts().get(device.config, {}).get(self.job_name, {})
        conditions = Conditions(recorded_cycles=recorded.get("cycles"))
        if self.test.exact_counts:
            timing = self.test().timing(np.random.default_rng(zlib.crc32(self.job_name.encode())))
            conditions = replace(conditions, timing=timing, recorded_counts=recorded)
        rng = np.random.default_rng([self.seed, self.number])
        _, inputs = checkable(job, random_inputs(job, rng), rng, device, fixed=BLEND_KEYS)
        return Case(self.name, job, inputs, conditions=conditions)
