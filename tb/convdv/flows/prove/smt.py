"""A design as SMT-LIB over some cycles, and questions about it."""

import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .workspace import NotProved, Workspace

_PORT = re.compile(r"^; yosys-smt2-(input|output) (\S+) (\d+)$", re.MULTILINE)
_SIGNAL = re.compile(r"^\((?:declare|define)-fun \|top(?:#\d+|_n [^|]+)\|.*$", re.MULTILINE)
_TRANSITION = re.compile(r"^\(define-fun \|top_t\| \(.*?\)\) Bool (.*?)\) ; end of module", re.MULTILINE | re.DOTALL)


class Unrolled(NamedTuple):
    text: str
    inputs: list[str]  # as terms
    outputs: list[str]


def unrolled(written: str, cycles: int) -> Unrolled:
    """Of `write_smt2`'s text, from any state. A port is `name@cycle`, or just `name` if there is only cycle 0.

    Yosys gives functions of a state. Plain constants let the solver substitute one stage into the next.
    """
    signals, transition = "\n".join(_SIGNAL.findall(written)), _TRANSITION.findall(written)[0]
    lines, ports = [], {"input": list[str](), "output": list[str]()}
    for cycle in range(cycles + 1):
        lines.append(_in_cycle(signals, cycle))
        if cycle:
            lines.append(f"(assert {_in_cycle(transition, cycle - 1)}\n)")
        for direction, name, width in _PORT.findall(written):
            signal, term = f"|top_n {name}@{cycle}|", f"|{name}@{cycle}|" if cycles else f"|{name}|"
            value = f"(ite {signal} #b1 #b0)" if width == "1" else signal
            lines.append(f"(define-fun {term} () (_ BitVec {width}) {value})")
            ports[direction].append(term)
    return Unrolled("\n".join(lines), ports["input"], ports["output"])


def _in_cycle(text: str, cycle: int) -> str:
    text = re.sub(r"\| \((?:\(state \|top_s\|\)|\|top_s\|)\)", f"@{cycle}| ()", text)
    text = re.sub(r"\((\|top#\d+)\| state\)", rf"\1@{cycle}|", text)
    return re.sub(r"\((\|top#\d+)\| next_state\)", rf"\1@{cycle + 1}|", text)


def satisfy(
    space: Workspace, text: str, facts: Sequence[str], goals: Sequence[str], shown: Sequence[str] = ()
) -> list[str] | None:
    """The values of `shown` for some way to make all the facts and one of the goals true, or None if there is none."""
    asserted = "".join(f"(assert {fact}\n)\n" for fact in facts)
    (space.folder / "query.smt2").write_text(f"(set-logic ALL)\n{text}\n{asserted}")
    (space.folder / "goals.json").write_text(json.dumps([list(goals), list(shown)]))
    space.solve("Bitwuzla", [sys.executable, "-P", str(Path(__file__).with_name("solver.py")), "goals.json"])
    answer, values = json.loads((space.folder / "answer.json").read_text())
    (space.folder / "answer.json").unlink()
    if answer not in ("sat", "unsat"):
        raise NotProved("undecided", f"undecided: Bitwuzla answered {answer}")
    return list(map(_in_hex, values)) if answer == "sat" else None


def _in_hex(value: str) -> str:
    """A float is given by its bits too."""
    bits = "".join(re.findall(r"#b([01]+)", value))
    return f"0x{int(bits, 2):0{-(-len(bits) // 4)}x}" if bits else value
