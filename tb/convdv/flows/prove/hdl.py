"""Parses a proof's HDL with slang, for what Yosys's netlist no longer shows."""

import re
from pathlib import Path

from pyslang.ast import InstanceSymbol, Symbol, VisitAction
from pyslang.driver import Driver
from pyslang.syntax import SyntaxKind, SyntaxNode

from convdv.design.outline import nodes_of
from convdv.device.proofs import Proof

from .sources import SLANG_WORDS
from .workspace import Workspace, undecided

ASSUMPTIONS = (SyntaxKind.AssumePropertyStatement, SyntaxKind.ImmediateAssumeStatement)
_CASE_EQUALITIES = (SyntaxKind.CaseEqualityExpression, SyntaxKind.CaseInequalityExpression)
_MAY_BE_MISREAD = (SyntaxKind.DefaultDisableDeclaration, SyntaxKind.SystemName, *_CASE_EQUALITIES)
_UNKNOWN_LITERAL = re.compile(r"'(s?[bodh]\s*[\da-f_]*)?[xz?]", re.IGNORECASE)


class Hdl:
    """Holds the syntax of the files that Yosys has read, and the instances below the top."""

    def __init__(self, proof: Proof, space: Workspace) -> None:
        self._driver = Driver()
        self._driver.addStandardArgs()
        is_parsed = (
            self._driver.parseCommandLine(f'slang -j 1 -f "{space.folder / SLANG_WORDS}"')
            and self._driver.processOptions()
            and self._driver.parseAllSources()
        )
        if not is_parsed:
            raise undecided(f"slang could not read the sources of {proof.top}")
        self.roots: list[SyntaxNode] = [tree.root for tree in self._driver.syntaxTrees]
        self._top = proof.top
        self._black_boxes = getattr(proof, "black_boxes", ())
        self._instances: list[str] = []
        self._definitions: dict[str, SyntaxNode] = {}
        self._compilation = self._driver.createCompilation()
        self._compilation.getAllDiagnostics()  # this elaborates `bind` too
        self._compilation.getRoot().visit(self._add_instance)
        self._own_assumptions = self._assumptions([self._top])
        self._lower_assumptions = self._assumptions([name for name in self._definitions if name != self._top])

    def refuse_what_yosys_misreads(self) -> None:
        """Raise NotProved for a construct that Yosys takes without a word, and gives another meaning."""
        for definition in self._definitions.values():
            for node in nodes_of(definition, *_MAY_BE_MISREAD):
                if cause := _misreading(node):
                    raise undecided(f"{self._place(node)} {cause}")

    def is_in_top(self, label: str | None, place: str) -> bool:
        """Return whether an `assume` statement is in the top module itself. One without a label goes by its place."""
        if label:
            is_below = any(label.startswith(f"{instance}.") for instance in self._instances)
            return not is_below and label.rpartition(".")[2] in self._own_assumptions
        own = _places_among(self._own_assumptions)
        lower = _places_among(self._lower_assumptions)
        if not own or place in lower:
            return False
        if not lower or place in own:
            return True
        raise undecided("Yosys does not say where a macro's assumption is; give it a label")

    def _add_instance(self, symbol: object) -> VisitAction:
        if not isinstance(symbol, Symbol):
            return VisitAction.Skip
        if isinstance(symbol, InstanceSymbol):
            if symbol.definition.name in self._black_boxes:
                return VisitAction.Skip
            self._instances.append(symbol.hierarchicalPath.partition(".")[2])
            self._definitions[symbol.definition.name] = symbol.definition.syntax
        return VisitAction.Advance

    def _assumptions(self, modules: list[str]) -> set[str]:
        """Return the label, or else the place, of each `assume` statement in the modules."""
        nodes = (node for name in modules for node in nodes_of(self._definitions[name], *ASSUMPTIONS))
        return {node.label.name.valueText if node.label else self._place(node) for node in nodes}

    def _place(self, node: SyntaxNode) -> str:
        manager = self._driver.sourceManager
        start = manager.getFullyExpandedLoc(node.sourceRange.start)
        return f"{Path(manager.getFileName(start)).name}:{manager.getLineNumber(start)}"


def _places_among(names: set[str]) -> set[str]:
    """Return the names that are a file and a line, and not a label."""
    return {name for name in names if ":" in name}


def _misreading(node: SyntaxNode) -> str | None:
    """Return how Yosys misreads a node, if it does."""
    if node.kind == SyntaxKind.DefaultDisableDeclaration:
        return "has `default disable iff`, which Yosys ignores; write `disable iff` in each property"
    asks_for_unknowns = node.kind == SyntaxKind.SystemName and node.getFirstToken().valueText == "$isunknown"
    if asks_for_unknowns or (node.kind in _CASE_EQUALITIES and _UNKNOWN_LITERAL.search(str(node))):
        return "tests for X or Z, and proofs know only 0 and 1; put it under `ifndef FORMAL"
    return None
