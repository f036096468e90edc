"""Checks a user's SMT-LIB, in which a stray `assert` would be taken as given and make any claim true."""

import re
from pathlib import Path

from convdv.core.errors import SetupError
from convdv.device.proofs import ArithmeticProof

_TOKEN = re.compile(r';[^\n\r]*|"[^"]*"|\|[^|]*\||[()]|[^\s()|";]+|\S')
_DEFINITIONS = ("define-fun", "define-const", "define-sort", "declare-fun", "declare-const", "set-info")
_QUOTED_CHARACTERS = 60


def check_terms(proof: ArithmeticProof, spec: Path | None) -> None:
    """Raise SetupError unless each term is one expression, and the specification only defines names."""
    origin = f"the proof {proof.name}"
    for term in (proof.claim, proof.given, proof.expected or "true", *proof.cases, *proof.covers.values()):
        if not isinstance(term, str) or len(_expressions(term, origin)) != 1:
            raise SetupError(f"{origin}: {term!r} must be one SMT-LIB term")
    if not spec:
        return
    for tokens in _expressions(spec.read_text(errors="replace"), str(spec)):
        command = tokens[1] if tokens[0] == "(" else tokens[0]
        if command not in _DEFINITIONS:
            advice = "put what is to be proved in `claim`, and what is assumed in `given`"
            raise SetupError(f"{spec}: a specification may only define names, and this has `{command}`; {advice}")


def _expressions(text: str, origin: str) -> list[list[str]]:
    """Return the tokens of each outermost expression."""
    expressions: list[list[str]] = []
    depth = 0
    for token in _TOKEN.findall(text):
        if token.startswith(";"):
            continue
        if depth == 0:
            expressions.append([])
        expressions[-1].append(token)
        if token == "(":
            depth += 1
        elif token == ")":
            depth -= 1
        if depth < 0:
            break
    if depth:
        raise SetupError(f"{origin}: the parentheses of {text.strip()[:_QUOTED_CHARACTERS]!r} do not match")
    return expressions
