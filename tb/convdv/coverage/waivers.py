"""Coverage points that no test is expected to hit, each with its reason."""

import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import SetupError, note, suggest
from .code import METRICS

FORMAT_VERSION = 1
FUNCTIONAL = "functional"
_METRICS = (FUNCTIONAL, *METRICS)


class Waiver(NamedTuple):
    metrics: tuple[str, ...]
    where: re.Pattern[str]
    reason: str


def read_waivers(path: Path) -> list[Waiver]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if document["version"] != FORMAT_VERSION:
            raise ValueError(f"this release reads version {FORMAT_VERSION}, not {document['version']}")
        waivers = [_waiver(entry) for entry in document.get("waiver", [])]
    except KeyError as error:
        raise SetupError(f"{path}: the key {error} is missing") from None
    except (OSError, ValueError, re.error) as error:
        raise SetupError(f"{path}: {error}") from None
    if unexplained := [waiver.where.pattern for waiver in waivers if not waiver.reason]:
        raise SetupError(f"{path}: the waiver of '{unexplained[0]}' has no reason")
    for metric in (metric for waiver in waivers for metric in waiver.metrics if metric not in _METRICS):
        note(f"{path}: the metric '{metric}' is unknown, and waives nothing{suggest(metric, _METRICS)}")
    return waivers


def _waiver(entry: Any) -> Waiver:
    if not isinstance(entry, dict):
        raise ValueError("each waiver must be a [[waiver]] table")
    metrics = entry["metrics"] if isinstance(entry["metrics"], list) else [entry["metrics"]]
    where, reason = entry["where"], entry["reason"]
    if wrong := [value for value in (*metrics, where, reason) if not isinstance(value, str)]:
        raise ValueError(f"a waiver's metrics, where and reason must be text, not {wrong[0]!r}")
    return Waiver(tuple(metric.lower() for metric in metrics), re.compile(where), " ".join(reason.split()))


def reason_for(waivers: list[Waiver], metric: str, where: str) -> str | None:
    return next((one.reason for one in waivers if metric in one.metrics and one.where.search(where)), None)
