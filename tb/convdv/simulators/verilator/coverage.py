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


def merged_counts(files: Iterable[Path]) -> Counter[str]:
    """By Verilator's own key."""
    counts: Counter[str] = Counter()
    for file in files:
        for line in file.read_text(errors="replace").splitlines():
            if line.startswith("C '"):
                key, _, count = line[3:].rpartition("' ")
                counts[key] += int(count)
    return counts


def point_of(key: str) -> Point | None:
    fields = dict(field.split("\x02", 1) for field in key.split("\x01")[1:])
    if not (metric := _METRICS.get(fields["page"].partition("/")[0])):
        return None
    return Point(metric, Path(fields["f"]).name, int(fields["l"]), fields["h"].partition(".")[2], fields["o"])


def write_lcov(path: Path, counts: Mapping[str, int], sources: Iterable[Path]) -> None:
    """Lines and branches, under the names that the sources have outside the build."""
    merged = path.with_suffix(".dat")
    text = "".join(f"C '{key}' {count}\n" for key, count in counts.items())
    for source in sources:
        text = text.replace(f"\x01f\x02src/{source.name}\x01", f"\x01f\x02{source.resolve()}\x01")
    lines = [line for line in text.splitlines(keepends=True) if "\x02v_line/" in line or "\x02v_branch/" in line]
    merged.write_text(_HEADER + "".join(lines))
    tool = verilator()
    program = tool.path.with_name("verilator_coverage")
    finished = run_tool([program, "--write-info", path, merged], environment=tool.environment)
    if finished.status:
        raise SetupError(f"verilator_coverage could not write {path}:\n{finished.output}")
    path.write_bytes(b"".join(_with_numbered_branches(path.read_bytes().splitlines(keepends=True))))
    merged.write_text(_HEADER + text)


def _with_numbered_branches(records: Iterable[bytes]) -> Iterator[bytes]:
    """Verilator names a branch, such as `else`, where lcov before 2.0 wants a number. Its total of hits is off too."""
    branches: Counter[bytes] = Counter()
    hit = 0
    for record in records:
        kind, _, fields = record.partition(b":")
        if kind == b"SF":
            branches, hit = Counter(), 0
        elif kind == b"BRDA":
            line, block, *_, taken = fields.rstrip().split(b",")
            record = b"BRDA:%s,%s,%d,%s\n" % (line, block, branches[line], taken)
            branches[line] += 1
            hit += taken not in (b"0", b"-")
        elif kind == b"BRH":
            record = b"BRH:%d\n" % hit
        yield record
