"""Merges coverage across runs. Everything is a raw count of bins, never a mean of percentages."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from convdv.config.sim_config import SimConfig
from convdv.coverage.closure import bins_of
from convdv.coverage.code import COVERS, METRICS
from convdv.coverage.declared import visited_ranges
from convdv.coverage.functional import group_names
from convdv.coverage.waivers import FUNCTIONAL, read_waivers, reason_for
from convdv.design.sources import own_sources
from convdv.device.base import Device
from convdv.simulators.choice import DEFAULT_SIMULATOR

_COVER_PROPERTY = re.compile(r"(\w+)\s*:\s*cover\s+property")


class Metric(NamedTuple):
    """Counts the bins of one kind of coverage, or of one coverpoint."""

    name: str
    total: int
    hit: int
    waived: int  # and not hit


class Hole(NamedTuple):
    """Names a bin, line, branch or toggle that nothing hit."""

    metric: str
    where: str
    waiver: str | None  # its reason


class _Bin(NamedTuple):
    """Holds a functional bin, or a line, branch, toggle or assertion cover."""

    metric: str
    point: str | None  # the name under which a test plan knows it
    where: str
    is_hit: bool
    waiver: str | None = None


@dataclass(frozen=True)
class Coverage:
    """Holds the merged coverage of some runs."""

    metrics: list[Metric]
    points: dict[str, Metric]  # by the names that a test plan uses
    holes: list[Hole]
    _functional_counts: Mapping[str, int]
    _code_counts: Mapping[str, int]
    _device: Device

    @property
    def missing_bins(self) -> list[str]:
        """The functional bins that no job hit."""
        return [name for name, count in self._functional_counts.items() if not count]

    @property
    def ranges(self) -> list[dict[str, Any]]:
        """Each range of the device's limits, with the jobs at each of its steps."""
        return visited_ranges(self._functional_counts, self._device)

    def export(self, folder: Path, passed: bool) -> None:
        """Write functional.xml in UCIS; and with code coverage, code.info for lcov and Verilator's merged code.dat."""
        from convdv.coverage.ucis_export import write_ucis  # slow to import

        folder.mkdir(parents=True, exist_ok=True)
        write_ucis(folder / "functional.xml", self._functional_counts, self._device.top, passed)
        if self._code_counts:
            DEFAULT_SIMULATOR.write_lcov(folder / "code.info", self._code_counts, own_sources(self._device))


def no_coverage(device: Device) -> Coverage:
    """Return the coverage of a regression that has not begun, without working out its bins."""
    return Coverage([], {}, [], {}, {}, device)


def cover_points(device: Device) -> list[str]:
    """Return the names of the device's functional coverpoints, and the labels of the SVA covers in its sources."""
    texts = (file.read_text(errors="replace") for file in own_sources(device))
    labels = (label for text in texts for label in _COVER_PROPERTY.findall(text))
    return [*group_names(device), *dict.fromkeys(labels)]


def merge(hits: Mapping[str, int], code_files: Mapping[SimConfig, Sequence[Path]], device: Device) -> Coverage:
    """Return the coverage that functional bins' hits and each build's files of code coverage add up to.

    An instance that several configurations have counts once.
    """
    hit_names = sorted(name for name, count in hits.items() if count)  # these count, whatever a search would find
    functional = {name: hits.get(name, 0) for name in (*bins_of(device, set(hit_names)), *hit_names)}
    code = DEFAULT_SIMULATOR.coverage_counts(file for files in code_files.values() for file in files)
    waivers = read_waivers(device.waivers) if device.waivers else []

    by_metric = defaultdict[str, list[_Bin]](list)
    by_point = defaultdict[str, list[_Bin]](list)
    holes = []
    for counted in _all_bins(functional, code):
        if not counted.is_hit:
            counted = counted._replace(waiver=reason_for(waivers, counted.metric, counted.where))
            holes.append(Hole(counted.metric, counted.where, counted.waiver))
        by_metric[counted.metric].append(counted)
        if counted.point:
            by_point[counted.point].append(counted)
    metrics = [_metric(name, by_metric[name]) for name in (FUNCTIONAL, *METRICS) if name in by_metric]
    points = {name: _metric(name, bins) for name, bins in by_point.items()}
    return Coverage(metrics, points, holes, functional, code, device)


def _all_bins(functional: Mapping[str, int], code: Mapping[str, int]) -> Iterator[_Bin]:
    for name, count in functional.items():
        yield _Bin(FUNCTIONAL, name.partition("/")[0], name, count > 0)
    for key, count in code.items():
        if point := DEFAULT_SIMULATOR.coverage_point(key):
            label = point.name if point.metric == COVERS else None
            yield _Bin(point.metric, label, point.where, count > 0)


def _metric(name: str, bins: Sequence[_Bin]) -> Metric:
    hit = sum(counted.is_hit for counted in bins)
    waived = sum(bool(counted.waiver) for counted in bins)
    return Metric(name, len(bins), hit, waived)
