"""Records the files that a build did read by an absolute path, in case its key has missed one."""

import hashlib
import json
import re
from pathlib import Path

_RECORD = "outside.json"
_VERILATOR_INPUT = re.compile(r'^S [\d ]+"[^"]*" "(/.*)"$', re.MULTILINE)
_COMPILER_INPUT = re.compile(r"(?<=[^\\]\s)/(?:\\ |\S)+")  # in a makefile rule, where a space in a name is escaped


def record_outside_inputs(work: Path, folder: Path, started_ns: int) -> None:
    """Write into `folder` the digests of the files that Verilator and the compiler have listed in `work`."""
    names = _VERILATOR_INPUT.findall((work / "Vtop__verFiles.dat").read_text(errors="surrogateescape"))
    for rules in work.glob("*.d"):
        escaped = _COMPILER_INPUT.findall(rules.read_text(errors="surrogateescape"))
        names += [name.replace("\\ ", " ") for name in escaped]
    files = {Path(name) for name in names if not name.endswith("/verilator_bin") and Path(name).is_file()}
    # Of a file that was edited during the build, nobody knows which version went in.
    digests = {str(file): _digest(file) if file.stat().st_ctime_ns < started_ns else None for file in sorted(files)}
    (folder / _RECORD).write_text(json.dumps(digests))


def outside_inputs_changed(folder: Path) -> bool:
    """Return whether any of the files that a build read is no longer as it was."""
    try:
        digests = json.loads((folder / _RECORD).read_text())
        return any(_digest(Path(name)) != digest for name, digest in digests.items())
    except (OSError, ValueError, AttributeError):  # the record may be damaged too
        return True


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()
