"""Writes a proof's HDL as one file for Verilator, in which each check reports to simulation.cpp."""

from collections.abc import Iterator
from typing import Any

from pyslang.parsing import Token
from pyslang.syntax import SyntaxKind

from convdv.device.proofs import Proof

from .hdl import ASSUMPTIONS, Hdl

_PRELUDE = """package convdv_proof_pkg;
  import "DPI-C" function void convdv_report(string kind, string scope, string label, bit is_clocked);
endpackage
"""
_CONCURRENT = (
    SyntaxKind.AssertPropertyStatement,
    SyntaxKind.AssumePropertyStatement,
    SyntaxKind.CoverPropertyStatement,
)
_IMMEDIATE = (
    SyntaxKind.ImmediateAssertStatement,
    SyntaxKind.ImmediateAssumeStatement,
    SyntaxKind.ImmediateCoverStatement,
)
_COVERS = (SyntaxKind.CoverPropertyStatement, SyntaxKind.ImmediateCoverStatement)
_PROCESSES = (SyntaxKind.AlwaysBlock, SyntaxKind.AlwaysFFBlock)
_DEFINITIONS = (SyntaxKind.ModuleDeclaration, SyntaxKind.InterfaceDeclaration)
_SEPARATORS = {";": "\n", ".": ""}  # `.*` is one token for Verilator
# These would end the simulation, or fill its log.
_SILENCED = {"$display", "$write", "$strobe", "$monitor", "$info", "$warning", "$error", "$fatal", "$stop", "$finish"}


def for_verilator(hdl: Hdl, proof: Proof) -> str:
    """Return the sources with their macros expanded, their checks reporting, and their black boxes left out."""
    writer = _Writer(proof)
    words = (word for root in hdl.roots for word in writer.words(root))
    return _PRELUDE + "".join(word + _SEPARATORS.get(word, " ") for word in words)


class _Writer:
    """Turns slang's syntax back into words. A node's attributes depend on its `kind`."""

    def __init__(self, proof: Proof) -> None:
        self._top = proof.top
        self._black_boxes = getattr(proof, "black_boxes", ())
        self._module = ""
        self._is_clocked = False

    def words(self, node: Any) -> Iterator[str]:
        """Yield the words of a node or a token."""
        if isinstance(node, Token):
            yield node.rawText
        elif node is None or node.kind == SyntaxKind.AttributeInstance:
            return
        elif node.kind in _DEFINITIONS:
            self._module = node.header.name.valueText
            yield from self._children(node)
        elif node.kind == SyntaxKind.HierarchyInstantiation and node.type.valueText in self._black_boxes:
            yield ";"  # the nets that it drove get their values from the trace
        elif node.kind in _PROCESSES:
            words = list(self._children(node.statement))
            self._is_clocked = "posedge" in words or "negedge" in words
            yield from self._children(node)
            self._is_clocked = False
        elif node.kind in _CONCURRENT or node.kind in _IMMEDIATE:
            yield from self._check(node)
        elif node.kind == SyntaxKind.ExpressionStatement and node.expr.getFirstToken().valueText in _SILENCED:
            yield "begin end"
        else:
            yield from self._children(node)

    def _children(self, node: Any) -> Iterator[str]:
        for child in node:
            yield from self.words(child)

    def _check(self, node: Any) -> Iterator[str]:
        """Yield an assertion, assumption or cover with a report in its action, and without its label."""
        kind = "cover" if node.kind in _COVERS else "assert"
        if node.kind in ASSUMPTIONS and self._module == self._top:
            kind = "assume"
        label = node.label.name.valueText if node.label else ""
        is_clocked = self._is_clocked or node.kind in _CONCURRENT
        report = f'convdv_proof_pkg::convdv_report("{kind}", $sformatf("%m"), "{label}", {int(is_clocked)});'
        for child in node:
            if child is not None and child.kind not in (SyntaxKind.NamedLabel, SyntaxKind.ActionBlock):
                yield from self.words(child)
        on_pass = list(self.words(node.action.statement))
        if kind == "cover":
            yield from ("begin", report, *on_pass, "end")
            return
        if on_pass not in ([], [";"]):
            yield from ("begin", *on_pass, "end")
        on_failure = self.words(node.action.elseClause.clause) if node.action.elseClause else ()
        yield from ("else begin", report, *on_failure, "end")
