"""Finds the files that decide which architecture an instance gets if it names none.

That is the one analysed last. GHDL analyses a file only when it needs it, which is not in the order of the list.
"""

from collections.abc import Mapping, Sequence

from convdv.design.vhdl_syntax import nodes_of, read_vhdl, syntax_tree, text_of


def files_to_analyse_last(files: Sequence[str], texts: Mapping[str, bytes]) -> list[str]:
    """Return the last file of each entity that has architectures in several, unless that is the entity's own file."""
    holders: dict[str, list[str]] = {}
    for file in files:
        architectures = nodes_of(syntax_tree(texts[file].lower()), "architecture_definition")
        for entity in {text_of(next(nodes_of(node, "name"))).rpartition(".")[2].strip() for node in architectures}:
            holders.setdefault(entity, []).append(file)
    last = {
        found[-1]
        for entity, found in holders.items()
        if len(found) > 1 and entity not in read_vhdl(texts[found[-1]]).entities
    }
    return [file for file in files if file in last]
