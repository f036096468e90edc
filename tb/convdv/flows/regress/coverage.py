"""Merges coverage across runs. Everything is a raw count of bins, never a mean of percentages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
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

_COVER = re.compile(r"(\w+)\s*:\s*cover\s+property")


class Metric(NamedTuple):
    name: str
    total: int
    hit: int
    waived: int  # and not hit


class Hole(NamedTuple):
    metric: str
    where: str
    waiver: str | None


class _Counted(NamedTuple):
    metric: str
    point: str | None  # its name in the test plan
    where: str
    hit: bool
    waiver: str | None = None


@dataclass(frozen=True)
class Coverage:
    metrics: list[Metric]
    points: dict[str, Metric]
    holes: list[Hole]
    _bins: Mapping[str, int]
    _code: Mapping[str, int]
    _device: Device

    @property
    def missing_bins(self) -> list[str]:
        return [name for name, count in self._bins.items() if not count]

    @property
    def ranges(self) -> list[dict[str, Any]]:
        """Each range of the device's limits, with the jobs at each of its steps."""
        return visited_ranges(self._bins, self._device)

    def export(self, folder: Path, passed: bool) -> None:
        """functional.xml in UCIS; and with code coverage, code.info for lcov and Verilator's merged code.dat."""
        from convdv.coverage.ucis_export import write_ucis  # slow to import

        folder.mkdir(parents=True, exist_ok=True)
        write_ucis(folder / "functional.xml", self._bins, self._device.top, passed)
        if self._code:
            DEFAULT_SIMULATOR.write_lcov(folder / "code.info", self._code, own_sources(self._device))


def no_coverage(device: Device) -> Coverage:
    """Return the coverage of a regression that has not begun, without working out its bins."""
    return Coverage([], {}, [], {}, {}, device)


def cover_points(device: Device) -> list[str]:
    labels = (label for file in own_sources(device) for label in _COVER.findall(file.read_text(errors="replace")))
    return [*group_names(device), *dict.fromkeys(labels)]


def merge(bins: Mapping[str, int], code_files: Mapping[SimConfig, Sequence[Path]], device: Device) -> Coverage:
    """Of passed runs only. An instance that several configurations have counts once."""
    hit = sorted(name for name, count in bins.items() if count)  # these count, whatever a search would find
    functional = {name: bins.get(name, 0) for name in (*bins_of(device, set(hit)), *hit)}
    code = DEFAULT_SIMULATOR.coverage_counts(file for files in code_files.values() for file in files)
    waivers = read_waivers(device.waivers) if device.waivers else []

    counted = [_Counted(FUNCTIONAL, name.partition("/")[0], name, count > 0) for name, count in functional.items()]
    for key, count in code.items():
        if point := DEFAULT_SIMULATOR.coverage_point(key):
            label = point.name if point.metric == COVERS else None
            counted.append(_Counted(point.metric, label, point.where, count > 0))
    counted = [one if one.hit else one._replace(waiver=reason_for(waivers, one.metric, one.where)) for one in counted]

    by_metric, by_point = defaultdict(list), defaultdict(list)
    for one in counted:
        by_metric[one.metric].append(one)
        by_point[one.point].append(one)
    return Coverage(
        [_metric(name, by_metric[name]) for name in (FUNCTIONAL, *METRICS) if name in by_metric],
        {name: _metric(name, members) for name, members in by_point.items() if name},
        [Hole(one.metric, one.where, one.waiver) for one in counted if not one.hit],
        functional,
        code,
        device,
    )


def _metric(name: str, members: Iterable[_Counted]) -> Metric:
    states = Counter("hit" if one.hit else "waived" if one.waiver else "open" for one in members)
    return Metric(name, states.total(), states["hit"], states["waived"])
