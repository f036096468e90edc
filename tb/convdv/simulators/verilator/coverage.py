"""Reads and merges Verilator's coverage files: lines, branches, toggles and assertion covers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from convdv.core.errors import SetupError
from convdv.coverage.code import BRANCHES, COVERS, LINES, TOGGLES, Point
from convdv.tools.runner import run_tool
from convdv.tools.toolchain import verilator

_METRICS = {"v_user": COVERS, "v_line": LINES, "v_branch": BRANCHES, "v_toggle": TOGGLES}
_HEADER = "# SystemC::Coverage-3\n"
# A key is a row of fields, such as f for the file, l the line, h the hierarchy and o the comment.
_FIELD = "\x01"  # before each field's name
_VALUE = "\x02"  # before its value


def merged_counts(files: Iterable[Path]) -> Counter[str]:
    """Return the sum of the files' counts, by Verilator's own keys."""
    counts: Counter[str] = Counter()
    for file in files:
        for line in file.read_text(errors="replace").splitlines():
            if line.startswith("C '"):
                key, _, count = line.removeprefix("C '").rpartition("' ")
                counts[key] += int(count)
    return counts


def point_of(key: str) -> Point | None:
    """Return the point that a key stands for, or None for a kind that is not reported."""
    fields = dict(field.split(_VALUE, 1) for field in key.split(_FIELD)[1:])
    if not (metric := _METRICS.get(fields["page"].partition("/")[0])):
        return None
    below_the_top = fields["h"].partition(".")[2]
    return Point(metric, Path(fields["f"]).name, int(fields["l"]), below_the_top, fields["o"])


def write_lcov(path: Path, counts: Mapping[str, int], sources: Iterable[Path]) -> None:
    """Write lines and branches as lcov, under the names that the sources have outside the build."""
    merged = path.with_suffix(".dat")
    text = "".join(f"C '{key}' {count}\n" for key, count in counts.items())
    for source in sources:
        text = text.replace(_file_field(f"src/{source.name}"), _file_field(str(source.resolve())))
    lines = [
        line for line in text.splitlines(keepends=True) if f"{_VALUE}v_line/" in line or f"{_VALUE}v_branch/" in line
    ]
    merged.write_text(_HEADER + "".join(lines))
    tool = verilator()
    program = tool.path.with_name("verilator_coverage")
    finished = run_tool([program, "--write-info", path, merged], environment=tool.environment)
    if finished.status:
        raise SetupError(f"verilator_coverage could not write {path}:\n{finished.output}")
    path.write_bytes(b"".join(_with_numbered_branches(path.read_bytes().splitlines(keepends=True))))
    merged.write_text(_HEADER + text)


def _file_field(name: str) -> str:
    return f"{_FIELD}f{_VALUE}{name}{_FIELD}"


def _with_numbered_branches(records: Iterable[bytes]) -> Iterator[bytes]:
    """Yield lcov's records with a number for each branch, as lcov before 2.0 needs, and the right total of hits."""
    branches: Counter[bytes] = Counter()
    hit = 0
    for record in records:
        kind, _, fields = record.partition(b":")
        if kind == b"SF":
            branches.clear()
            hit = 0
        elif kind == b"BRDA":
            line, block, *_, taken = fields.rstrip().split(b",")
            record = b"BRDA:%s,%s,%d,%s\n" % (line, block, branches[line], taken)
            branches[line] += 1
            if taken not in (b"0", b"-"):
                hit += 1
        elif kind == b"BRH":
            record = b"BRH:%d\n" % hit
        yield record
