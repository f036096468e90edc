"""Writes findings.json, which holds for other programs what the report shows."""

import json
from collections.abc import Sequence
from pathlib import Path

from .causes.hypothesis import Cause
from .localise import Localisation
from .suspects import Suspect, shown_path

FINDINGS_FILE = "findings.json"
FINDINGS_VERSION = 1


def write_findings(folder: Path, located: Localisation, causes: Sequence[Cause], suspects: Sequence[Suspect]) -> None:
    """Write the file into a failure's folder."""
    document: dict[str, object] = {"version": FINDINGS_VERSION}
    if located.finding:
        document |= located.finding._asdict()
    document["cycle"] = located.cycle
    if located.waves:
        document["time_ps"] = located.waves.time_ps(located.cycle)
        if located.finding and located.finding.signal:
            document["signal"] = located.waves.full_name(located.finding.signal)
    document["causes"] = [{"kind": cause.kind, "text": cause.text} for cause in causes]
    document["suspects"] = [_entry(suspect) for suspect in suspects]
    (folder / FINDINGS_FILE).write_text(json.dumps(document, indent=1) + "\n")


def _entry(suspect: Suspect) -> dict[str, object]:
    entry: dict[str, object] = {"file": str(shown_path(suspect.file)), "line": suspect.line, "text": suspect.reason}
    if suspect.patch:
        entry["fix"] = suspect.patch.decode(errors="replace")
    return entry
