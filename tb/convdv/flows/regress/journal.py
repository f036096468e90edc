"""journal.jsonl: a line that says what is being run, and then one for each run as it ends."""

import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from convdv.core.errors import SetupError
from convdv.core.results import Failure, Result

from .runs import Record

FORMAT_VERSION = 1
JOURNAL = "journal.jsonl"
Identity = Mapping[str, str]  # all that the results depend on, each under the words that a refusal uses for it


def start_journal(out: Path, identity: Identity) -> None:
    (out / JOURNAL).write_text(json.dumps({"version": FORMAT_VERSION, "identity": identity}) + "\n")


def append(out: Path, name: str, record: Record) -> None:
    line = {"run": name, "results": [_encoded(result, out) for result in record.results], "bins": record.bins}
    with (out / JOURNAL).open("a") as file:
        file.write(json.dumps(line) + "\n")


def resume_journal(out: Path, identity: Identity) -> dict[str, Record]:
    """The records so far, in the order of their arrival."""
    path = out / JOURNAL
    if not path.exists():
        raise SetupError(f"--resume: {out} holds no regression to resume")
    whole_lines = path.read_bytes().rpartition(b"\n")[0]  # a kill may have cut the last one short
    try:
        head, *lines = map(json.loads, whole_lines.splitlines())
        if (version := head["version"]) != FORMAT_VERSION:
            raise SetupError(f"{path}: this release reads version {FORMAT_VERSION} of the format, not {version}")
        if changed := [what for what, value in identity.items() if head["identity"].get(what, "") != value]:
            raise SetupError(f"--resume: {' and '.join(changed)} changed since {out} was started; run without --resume")
        records = {line["run"]: Record([_decoded(it, out) for it in line["results"]], line["bins"]) for line in lines}
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SetupError(f"{path}: is damaged ({error!r}); run without --resume") from None
    os.truncate(path, len(whole_lines) + 1)
    return records


def _encoded(result: Result, out: Path) -> dict[str, Any]:
    fields: dict[str, Any] = {"name": result.name, "metrics": result.metrics, "seconds": round(result.seconds, 3)}
    if result.exercised:
        fields["exercised"] = result.exercised
    if result.is_step:
        fields["is_step"] = True
    if result.invalid:
        fields["invalid"] = result.invalid
    if result.failure:
        fields["failure"] = asdict(result.failure) | {"element": None}
    if result.folder:
        fields["folder"] = result.folder.relative_to(out).as_posix()
    return fields


def _decoded(fields: dict[str, Any], out: Path) -> Result:
    if failure := fields.get("failure"):
        fields["failure"] = Failure(**failure | {"details": tuple(map(tuple, failure["details"]))})
    if "folder" in fields:
        fields["folder"] = out / fields["folder"]
    return Result(**fields)
