"""Makes one build that holds many edits. A file in the simulator's folder says which of them is switched on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from convdv.design.description import Design
from convdv.design.elaboration import parsed_design, verilog_of
from convdv.design.syntax import ENCODING, SourceFile
from convdv.simulators.choice import DEFAULT_SIMULATOR
from convdv.simulators.interface import BuildSpec, CompileError
from convdv.tools.cache import generated_file

from .edit import Change, Edit, Place, text_with
from .sites import Site

NO_EDIT = 0  # edits have numbers from 1

_SWITCH_FILE = "convdv_edit.txt"
_SWITCH = "convdv_edits::number"
_PACKAGE = f"""\
package convdv_edits;
  function automatic int read_number();
    int file = $fopen("{_SWITCH_FILE}", "r");
    void'($fscanf(file, "%d", read_number));
    $fclose(file);
  endfunction
  int number = read_number();
endpackage
"""
# Verilator refuses a function that reads a variable such as the switch, unless it may inline that function.
_NO_INLINE = re.compile(r"/\*\s*verilator\s+no_inline_task\s*\*/|//\s*verilator\s+no_inline_task")
_MOST_CHECKS = 6  # rounds in which slang finds edits that are no legal code
_MOST_BUILDS = 8  # likewise for Verilator


class _Piece(NamedTuple):
    """Holds some text of a file with switches, and the edits that are to blame for an error in it."""

    text: str
    edits: Sequence[int] = ()


class Switched(NamedTuple):
    """Holds a build, and the edits in it by their numbers."""

    spec: BuildSpec
    edits: dict[int, Edit]


def switch_on(number: int, folder: Path) -> None:
    """Choose the edit for the next simulator that starts in a folder."""
    (folder / _SWITCH_FILE).write_text(f"{number}\n")


def build_switched(design: Design, edits: Sequence[Edit], sites: Mapping[SourceFile, Sequence[Site]]) -> Switched:
    """Build the design with those of the edits that are legal code, or raise SetupError."""
    design = design._replace(sources=(generated_file("convdv_edits.sv", _PACKAGE.encode()), *design.sources))
    numbered = dict(enumerate(edits, start=1))
    for _ in range(_MOST_CHECKS):
        files = _Files(numbered, sites)
        illegal = files.blamed(_slang_errors(design, files.contents))
        if not illegal:
            break
        numbered = {number: edit for number, edit in numbered.items() if number not in illegal}

    plain = DEFAULT_SIMULATOR.build_spec(design, waves=False, coverage=False)
    plain = replace(plain, flags=(*plain.flags, "--error-limit", str(len(numbered) + 1)))
    builds_left = _MOST_BUILDS
    while True:
        files = _Files(numbered, sites)
        spec = replace(plain, edited=files.contents, is_throwaway=True)
        builds_left -= 1
        try:
            DEFAULT_SIMULATOR.build(spec)
        except CompileError as error:
            illegal = files.blamed(error.places)
            if not (illegal and builds_left):
                raise
            numbered = {number: edit for number, edit in numbered.items() if number not in illegal}
        else:
            return Switched(spec, numbered)


def _slang_errors(design: Design, contents: Mapping[Path, bytes]) -> list[Place]:
    snapshot = verilog_of(design).with_edits(contents)
    with parsed_design(design, snapshot) as source:
        compilation = source.driver.createCompilation()
        errors = [diagnostic for diagnostic in compilation.getAllDiagnostics() if diagnostic.isError()]
        places = [source.line_of(diagnostic.location) for diagnostic in errors]
    return [(snapshot.origins[name], line) for name, line in places if name in snapshot.origins]


class _Files:
    """Holds the user's files with switches at their sites."""

    def __init__(self, edits: Mapping[int, Edit], sites: Mapping[SourceFile, Sequence[Site]]) -> None:
        self.contents: dict[Path, bytes] = {}
        self._edits_at: dict[Place, Sequence[int]] = {}
        for file, own_sites in sites.items():
            own_edits = {number: edit for number, edit in edits.items() if edit.file is file}
            if own_edits or _NO_INLINE.search(file.text):
                self._add(file, list(_Writer(file, own_edits, own_sites).pieces()))

    def blamed(self, places: Iterable[Place]) -> set[int]:
        """Return the numbers of the edits that are to blame for errors at these places."""
        return {number for place in places for number in self._edits_at.get(place, ())}

    def _add(self, file: SourceFile, pieces: Sequence[_Piece]) -> None:
        texts = []
        line = 1
        for piece in pieces:
            text = f"\n{piece.text}\n" if piece.edits else piece.text  # so that no line has two to blame
            line_count = text.count("\n")
            if piece.edits:
                self._edits_at |= {(file.path, number): piece.edits for number in range(line + 1, line + line_count)}
            texts.append(text)
            line += line_count
        self.contents[file.path] = _NO_INLINE.sub("", "".join(texts)).encode(ENCODING)


class _Writer:
    """Writes one file with switches."""

    def __init__(self, file: SourceFile, edits: Mapping[int, Edit], sites: Sequence[Site]) -> None:
        self._file = file
        self._versions = defaultdict[Site, dict[int, str]](dict)
        self._added: list[tuple[Change, int]] = []
        innermost_first = sorted(sites, key=lambda site: site.node.end - site.node.start)
        for number, edit in edits.items():
            self._added += [(change, number) for change in edit.added]
            for change in edit.switched:
                site = next(site for site in innermost_first if site.node.holds(change.start, change.end))
                self._versions[site][number] = text_with(site.node, edit.switched)
        self._sites = sorted(self._versions, key=lambda site: (site.node.start, -site.node.end))

    def pieces(self) -> Iterator[_Piece]:
        """Yield the whole file."""
        return self._stretch(0, len(self._file.text), None)

    def _stretch(self, start: int, end: int, outer: Site | None) -> Iterator[_Piece]:
        """Yield a stretch of the file, with a switch at each site in it."""
        for site in self._sites:
            if site != outer and start <= site.node.start and site.node.end <= end:
                yield from self._plain(start, site.node.start)
                yield from self._statement(site) if site.form == "statement" else self._expression(site)
                start = site.node.end
        yield from self._plain(start, end)

    def _plain(self, start: int, end: int) -> Iterator[_Piece]:
        """Yield a stretch without sites, and the declarations that are added in it."""
        for change, number in sorted(pair for pair in self._added if start < pair[0].start <= end):
            yield _Piece(self._file.text[start : change.start])
            yield _Piece(change.text, [number])
            start = change.start
        yield _Piece(self._file.text[start:end])

    def _statement(self, site: Site) -> Iterator[_Piece]:
        versions = self._versions[site]
        yield _Piece(f"case ({_SWITCH})", list(versions))
        for number, text in versions.items():
            yield _Piece(f"{number}: begin {text} end", [number])
        yield _Piece("default: begin ")
        yield from self._stretch(site.node.start, site.node.end, site)
        yield _Piece(" end endcase")

    def _expression(self, site: Site) -> Iterator[_Piece]:
        def alone(text: str) -> str:
            """Return an expression whose width and sign do not depend on the other versions."""
            if site.form == "condition":
                return f"!(!({text}))"
            return f"$bits({site.target.text})'({text})" if site.target else f"({text})"

        versions = self._versions[site]
        yield _Piece("(")
        for number, text in versions.items():
            yield _Piece(f"{_SWITCH} == {number} ? {alone(text)} :", [number])
        yield _Piece(f"{alone(site.node.text)})", list(versions))
