"""Writes a design as SMT-LIB over some cycles, and asks Bitwuzla about it."""

import json
import math
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .workspace import Workspace, undecided

_PORT = re.compile(r"^; yosys-smt2-(input|output) (\S+) (\d+)$", re.MULTILINE)
_SIGNAL = re.compile(r"^\((?:declare|define)-fun \|top(?:#\d+|_n [^|]+)\|.*$", re.MULTILINE)
_NEXT_STATE = re.compile(r"^\(define-fun \|top_t\| \(.*?\)\) Bool (.*?)\) ; end of module", re.MULTILINE | re.DOTALL)


class Unrolled(NamedTuple):
    """Holds a design over some cycles, and its ports in each."""

    text: str
    inputs: list[str]  # as terms
    outputs: list[str]


def unrolled(written: str, cycles: int) -> Unrolled:
    """Return the design in `write_smt2`'s text over so many clock edges, from any state.

    A port is `name@cycle`, or just `name` if there is only cycle 0.
    Yosys gives functions of a state. Plain constants let the solver substitute one stage into the next.
    """
    signals = "\n".join(_SIGNAL.findall(written))
    transition = _NEXT_STATE.findall(written)[0]
    lines = []
    ports: dict[str, list[str]] = {"input": [], "output": []}
    for cycle in range(cycles + 1):
        lines.append(_in_cycle(signals, cycle))
        if cycle:
            lines.append(f"(assert {_in_cycle(transition, cycle - 1)}\n)")
        for direction, name, width in _PORT.findall(written):
            signal = f"|top_n {name}@{cycle}|"
            term = f"|{name}@{cycle}|" if cycles else f"|{name}|"
            value = f"(ite {signal} #b1 #b0)" if width == "1" else signal
            lines.append(f"(define-fun {term} () (_ BitVec {width}) {value})")
            ports[direction].append(term)
    return Unrolled("\n".join(lines), ports["input"], ports["output"])


def _in_cycle(text: str, cycle: int) -> str:
    """Return the text with a constant of one cycle in place of each function of the state."""
    text = re.sub(r"\| \((?:\(state \|top_s\|\)|\|top_s\|)\)", f"@{cycle}| ()", text)
    text = re.sub(r"\((\|top#\d+)\| state\)", rf"\1@{cycle}|", text)
    return re.sub(r"\((\|top#\d+)\| next_state\)", rf"\1@{cycle + 1}|", text)


def satisfy(
    space: Workspace, text: str, facts: Sequence[str], goals: Sequence[str], shown: Sequence[str] = ()
) -> list[str] | None:
    """Return the values of `shown` for some way to make all the facts and one of the goals true, or else None."""
    asserted = "".join(f"(assert {fact}\n)\n" for fact in facts)
    (space.folder / "query.smt2").write_text(f"(set-logic ALL)\n{text}\n{asserted}")
    (space.folder / "goals.json").write_text(json.dumps([list(goals), list(shown)]))
    space.solve("Bitwuzla", [sys.executable, "-P", str(Path(__file__).with_name("solver.py")), "goals.json"])
    answer, values = json.loads((space.folder / "answer.json").read_text())
    (space.folder / "answer.json").unlink()
    if answer not in ("sat", "unsat"):
        raise undecided(f"Bitwuzla answered {answer}")
    return list(map(_in_hex, values)) if answer == "sat" else None


def _in_hex(value: str) -> str:
    """Return a value that the solver gave as hexadecimal. A float is given by its bits too."""
    bits = "".join(re.findall(r"#b([01]+)", value))
    return f"0x{int(bits, 2):0{math.ceil(len(bits) / 4)}x}" if bits else value
