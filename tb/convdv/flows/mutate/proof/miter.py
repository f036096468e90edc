"""The sound design and a mutant side by side, on the same inputs.

Both proofs take a set of variables that may differ, suppose that all others are equal, and show that those others and
the outputs then stay equal. By induction over time they always are, whatever state the two power up in.
"""

import time
from collections.abc import Collection, Iterator
from functools import cache, lru_cache

from convdv.tools.toolchain import Tool

from .aig import FALSE, TRUE, Aig
from .circuit import Circuit
from .solver import is_never_true, may_be_true

Reset = tuple[int, int]  # an input's node, and the level that it has at power-up

SAME_STATE = "the same next state and outputs, from any state"
UNSEEN = "it changes only state that reaches no output, from any state"
REACHABLE = "the outputs are the same in every reachable state"

_PORTS = 0  # stands for the outputs among the variables
_NEXT_GATES = 150
_MOST_GATES = 250_000
_MOST_LATCHES = 500
# How many cycles after the fault registers may differ, and how many before it they are modelled.
_ATTEMPTS = ((0, 2), (1, 1), (2, 1), (3, 1), (0, 4), (1, 3), (5, 2))
_SIMPLE_GATES = 1_500  # gates behind a literal that counts as simple


def prove(yosys: Tool, circuit: Circuit, switch: int, reset: Reset | None, seconds: float) -> str | None:
    """How the mutant is equivalent, if a proof was found in time."""
    deadline, rings = time.monotonic() + seconds, list[set[int]]()
    for ring in _spread(yosys, circuit, switch, time.monotonic() + seconds * 0.4):
        if not ring:
            return UNSEEN if rings else SAME_STATE
        rings.append(ring)
    attempts = [it for it in _ATTEMPTS if it[0] <= len(rings)] if circuit.steps else []
    for depth, levels in attempts:
        until = min(deadline, time.monotonic() + seconds / 4)
        differing = set[int]().union(*rings[:depth]) - {_PORTS}
        if time.monotonic() < until and _holds_in_time(yosys, circuit, switch, differing, levels, reset, until):
            return REACHABLE
    return None


def _spread(yosys: Tool, circuit: Circuit, switch: int, deadline: float) -> Iterator[set[int]]:
    """The further variables that may differ, step by step. It ends with none, at an output, or at the deadline."""
    differing, aig = set[int](), Aig()
    shared = cache(lambda node: FALSE if node in circuit.switches else aig.variable())
    own = cache(lambda node: TRUE if node == switch else aig.variable())
    sound = aig.copier(circuit.aig, shared)

    def variable(node: int) -> int:
        return (own if node == switch or node in differing else shared)(node)

    # Most faults that are masked at all are masked within a few cells, where the solver has little to look at.
    faulty, near = aig.copier(circuit.aig, variable), _next_gates(circuit, switch)
    misfits = [aig.differ(sound(2 * node), faulty(2 * node)) for node in near]
    unseen = {node: it for node, it, seen in zip(near, misfits, aig.seen_true(misfits), strict=True) if not seen}
    verdicts = may_be_true(aig, list(unseen.values()), (time.monotonic() + deadline) / 2) if unseen else []
    same = {node: sound(2 * node) for node, may_differ in zip(unseen, verdicts, strict=True) if not may_differ}
    while time.monotonic() < deadline and len(aig.nodes) < _MOST_GATES:
        faulty = aig.copier(circuit.aig, variable, {} if differing else same)
        found = {
            variable: literal
            for variable, causes in _exposed(circuit, switch, differing).items()
            if (literal := aig.any(aig.differ(sound(it), faulty(it)) for it in causes)) != FALSE
        }
        verdicts = aig.seen_true(list(found.values()))
        if found and not any(verdicts):
            verdicts = may_be_true(aig, list(found.values()), deadline)
        ring = {variable for variable, may_differ in zip(found, verdicts, strict=True) if may_differ}
        yield ring
        if not ring or _PORTS in ring:
            return
        differing.update(ring)


def _next_gates(circuit: Circuit, switch: int) -> list[int]:
    """Where the fault lies in simple logic, only those that are simple too."""
    gates = [switch]
    for node in gates:
        gates += [it for it in circuit.readers[node] if it not in gates and len(gates) <= _NEXT_GATES]
    if not all(_is_simple(circuit, 2 * node) for node in circuit.readers[switch]):
        return gates[1:]
    return [node for node in gates[1:] if _is_simple(circuit, 2 * node)]


def _exposed(circuit: Circuit, switch: int, differing: Collection[int]) -> dict[int, list[int]]:
    """The causes that a difference is wired to, for each variable that is supposed to be equal."""
    reached = set[int]()
    circuit.reached([switch, *differing], reached)
    return {
        variable: touched
        for variable, causes in (*circuit.causes.items(), (_PORTS, circuit.outputs))
        if variable not in differing and (touched := [it for it in causes if it >> 1 in reached])
    }


def _holds_in_time(
    yosys: Tool, circuit: Circuit, switch: int, differing: set[int], levels: int, reset: Reset | None, deadline: float
) -> bool:
    """Here the registers near the fault follow their logic. All other variables take any value in every cycle.

    Both designs power up in the same state, which may be any. With a reset, the first cycle is one of reset, and the
    outputs count from its end, unless initial values give them a meaning. The registers count at once, since what the
    first edge stores may stay for ever.
    """
    exposed = _exposed(circuit, switch, differing)
    watched = [it for causes in exposed.values() for it in causes]
    roots = watched if differing else [2 * node for node in circuit.readers[switch]]
    kept, aig = _near(circuit, roots, differing, levels), Aig()
    if len(kept) > _MOST_LATCHES:
        return False
    started, free = aig.variable(), cache(lambda node, side=0: aig.variable())
    held = {(node, side): aig.variable() for node in kept for side in range(1 + (node in differing))}

    def value(node: int, is_faulty: bool) -> int:
        side = int(is_faulty and node in differing)
        if node in circuit.switches:
            return TRUE if node == switch and is_faulty else FALSE
        if reset and node == reset[0]:
            return aig.choose(started, free(node), reset[1])
        later = held[node, side] if node in kept else free(node, side) if side else free(node)
        return aig.choose(started, later, free(node))

    sides = aig.copier(circuit.aig, lambda it: value(it, False)), aig.copier(circuit.aig, lambda it: value(it, True))
    misfits = {
        variable: aig.any(aig.differ(sides[0](cause), sides[1](cause)) for cause in causes)
        for variable, causes in exposed.items()
    }
    if reset and _PORTS in misfits and not circuit.has_initial_values:
        misfits[_PORTS] = aig.both(started, misfits[_PORTS])
    bad = aig.any(misfits.values())
    latches = {started: TRUE} | {latch: sides[side](circuit.steps[node]) for (node, side), latch in held.items()}
    return len(aig.nodes) < _MOST_GATES and is_never_true(aig, bad, latches, deadline)


def _near(circuit: Circuit, roots: list[int], differing: set[int], levels: int) -> set[int]:
    """The registers that may differ, and the simple ones that lie up to so many cycles before those and the roots."""
    kept = {node for node in differing if node in circuit.steps}
    roots, seen = [*roots, *(circuit.steps[node] for node in kept)], set(kept)
    for _ in range(levels):
        found = [node for node in circuit.aig.cone(roots) if node in circuit.steps and node not in seen]
        seen.update(found)
        simple = [node for node in found[: 2 * _MOST_LATCHES] if _is_simple(circuit, circuit.steps[node])]
        if len(kept) + len(simple) > _MOST_LATCHES:
            break
        kept.update(simple)
        roots = [circuit.steps[node] for node in simple]
    return kept


@lru_cache(maxsize=1 << 16)
def _is_simple(circuit: Circuit, literal: int) -> bool:
    return len(circuit.aig.cone([literal], _SIMPLE_GATES)) < _SIMPLE_GATES
