"""Studies: the problems of a run at each point of the design space."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from convdv.config.sim_config import SimConfig
from convdv.core.memory_need import check_memory
from convdv.core.point import Point
from convdv.core.results import Result
from convdv.device.base import Device, refusal_of
from convdv.device.job_options import job_for
from convdv.run.points import check_point
from convdv_golden import JobError

from .problem import Problem, Refused, numbered


@dataclass(frozen=True)
class Study:
    """Holds the problems at one point of the design space.

    Attributes:
        sim_config: The device at that point.
        entries: The problems and the refusals, by names that are unique across the points.
        prefix: What those names start with. It is empty if the run has only one point.
    """

    sim_config: SimConfig
    entries: Mapping[str, Problem | Refused]
    prefix: str = ""

    @cached_property
    def problems(self) -> dict[str, Problem]:
        return {name: entry for name, entry in self.entries.items() if isinstance(entry, Problem)}

    @property
    def refusals(self) -> list[Result]:
        """A result for each entry that cannot run."""
        return [
            Result(name, invalid=entry.message) for name, entry in self.entries.items() if isinstance(entry, Refused)
        ]

    @property
    def at_point(self) -> str:
        """The end of a message that tells this study from the run's others."""
        return f" with {self.sim_config.point}" if self.prefix else ""


def make_studies(
    sim_config: SimConfig,
    points: Sequence[Point],
    read_problems: Callable[[Device], Sequence[Problem | Refused]],
    will_simulate: bool,
) -> list[Study]:
    """Return a study for each point. Problems that the device or this machine cannot run are refused."""
    sim_configs = [replace(sim_config, point=point) for point in points]
    for at_point in sim_configs:
        check_point(at_point)

    # What the device takes may depend on its parameters, so the problems are made once for each build.
    entries_by_build = {}
    for build in dict.fromkeys(at_point.build_key for at_point in sim_configs):
        device = build.load_device()
        entries_by_build[build] = numbered(
            [_for_device(entry, device, will_simulate) for entry in read_problems(device)]
        )

    studies = []
    for number, at_point in enumerate(sim_configs, start=1):
        prefix = f"point-{number}/" if len(points) > 1 else ""
        entries = {prefix + name: entry for name, entry in entries_by_build[at_point.build_key].items()}
        studies.append(Study(at_point, entries, prefix))
    return studies


def designs_label(studies: Sequence[Study]) -> str:
    """Return what a title calls the designs of a run."""
    first = studies[0].sim_config
    return f"{first.config} at {len(studies):,} points" if len(studies) > 1 else first.label


def _for_device(entry: Problem | Refused, device: Device, will_simulate: bool) -> Problem | Refused:
    if isinstance(entry, Refused):
        return entry
    try:
        job = job_for(device, entry.job)
        if cause := refusal_of(device, job):
            raise JobError(cause)
        if will_simulate:
            check_memory(job, simulated=True)
    except JobError as error:
        return Refused(entry.name, entry.origin, str(error))
    return entry._replace(job=job)
