"""Cuts modules and packages out of a design's files, for tools that cannot read them. What stays keeps its lines."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from .file_kinds import is_verilog
from .outline import Item, read_outline
from .slang import MACROS_OF_EACH_TOOL, YOSYS_MACROS, Span
from .snapshot import Snapshot
from .tokens import blanked, read_hdl_file


def without_wrappers(snapshot: Snapshot) -> dict[str, bytes]:
    """Return the files without the modules that hold a part of the harness, and without what is bound into them."""
    outline = read_outline(snapshot.for_slang(YOSYS_MACROS))
    wrappers = [item.span for item in outline.items if any(name.startswith("convdv_") for name in item.uses)]
    return _without(snapshot.contents, [*wrappers, *outline.binds])


def needed_around(snapshot: Snapshot, top: str, module: str) -> dict[str, bytes]:
    """Return what `top` needs of the files, once something else stands for `module`."""
    if top == module:
        return {}
    outlines = [read_outline(snapshot.for_slang(macros)) for macros in MACROS_OF_EACH_TOOL]
    items = [item for outline in outlines for item in outline.items]
    texts = {name: text for name, text in snapshot.contents.items() if is_verilog(name)}
    files_with_units = {item.span.file for item in items if item.name}
    # Any file may rely on these without naming them: headers, and declarations outside modules and packages.
    files = {name for name in texts if name not in files_with_units}
    files |= {item.span.file for item in items if item.is_declaration}

    units = {top}
    while True:
        more_files = {item.span.file for item in items if item.name in units} | _macro_sources(files, texts)
        more_units = _used_by(items, units, files) - {module}
        if more_files <= files and more_units <= units:
            break
        files |= more_files
        units |= more_units

    unneeded = [item.span for item in items if item.name and item.name not in units]
    binds = [bind for outline in outlines for bind in outline.binds]
    return _without({name: text for name, text in texts.items() if name in files}, [*unneeded, *binds])


def _used_by(items: Sequence[Item], units: set[str], files: set[str]) -> set[str]:
    """Return the names that the units use, and those that the files use outside any unit."""
    kept = [item for item in items if (item.name in units if item.name else item.span.file in files)]
    return {name for item in kept for name in item.uses}


def _macro_sources(files: set[str], texts: Mapping[str, bytes]) -> set[str]:
    """Return the files that define a macro which these files use."""
    used = {macro for name in files & texts.keys() for macro in read_hdl_file(texts[name]).macros_used}
    return {name for name, text in texts.items() if used.intersection(read_hdl_file(text).macros_set)}


def _without(texts: Mapping[str, bytes], spans: Iterable[Span]) -> dict[str, bytes]:
    spans_by_file = defaultdict(list)
    for span in spans:
        spans_by_file[span.file].append(span)
    remaining = {}
    for name, text in texts.items():
        cut = bytearray(text)
        for span in spans_by_file[name]:
            cut[span.start : span.end] = blanked(text[span.start : span.end])
        remaining[name] = bytes(cut)
    return remaining
