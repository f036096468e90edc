"""Coverage points that no test is expected to hit, each with its reason."""

import re
import tomllib
from pathlib import Path
from typing import NamedTuple

from ..errors import SetupError

FORMAT_VERSION = 1


class Waiver(NamedTuple):
    metrics: tuple[str, ...]
    where: re.Pattern[str]
    reason: str


def read_waivers(path: Path) -> list[Waiver]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if document["version"] != FORMAT_VERSION:
            raise ValueError(f"this release reads version {FORMAT_VERSION}, not {document['version']}")
        waivers = [
            Waiver(tuple(entry["metrics"]), re.compile(entry["where"]), " ".join(entry["reason"].split()))
            for entry in document.get("waiver", [])
        ]
    except KeyError as error:
        raise SetupError(f"{path}: the key {error} is missing") from None
    except (OSError, ValueError, re.error) as error:
        raise SetupError(f"{path}: {error}") from None
    if unexplained := [waiver.where.pattern for waiver in waivers if not waiver.reason]:
        raise SetupError(f"{path}: the waiver of '{unexplained[0]}' has no reason")
    return waivers


def reason_for(waivers: list[Waiver], metric: str, where: str) -> str | None:
    return next((one.reason for one in waivers if metric in one.metrics and one.where.search(where)), None)
