"""Puts the sound design and a mutant side by side, on the same inputs.

Both proofs take a set of variables that may differ, suppose that all others are equal, and show that those others and
the outputs then stay equal. By induction over time they always are, whatever state the two power up in.
"""

import time
from collections.abc import Collection, Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from .aig import FALSE, TRUE, Aig, inverse, literal_of, node_of
from .circuit import Circuit
from .solver import is_never_true, may_be_true

SAME_STATE = "the same next state and outputs, from any state"
UNSEEN = "it changes only state that reaches no output, from any state"
REACHABLE = "the outputs are the same in every reachable state"


class Reset(NamedTuple):
    """Describes the reset at power-up."""

    node: int  # the node of its input
    level: int


class _Attempt(NamedTuple):
    """Says how much of the design a proof over time models."""

    cycles_after: int  # for so many cycles after the fault, registers may differ
    cycles_before: int  # for so many before it, registers follow their logic


_ATTEMPTS = tuple(_Attempt(*cycles) for cycles in ((0, 2), (1, 1), (2, 1), (3, 1), (0, 4), (1, 3), (5, 2)))
_PORTS = 0  # stands for the outputs among the variables
_NEXT_GATES = 150
_MOST_GATES = 250_000
_MOST_LATCHES = 500
_SIMPLE_GATES = 1_500  # gates behind a literal that counts as simple
# Shares of a mutant's time.
_SHARE_FOR_SPREADING = 0.4
_SHARE_FOR_AN_ATTEMPT = 0.25


def prove_equivalent(circuit: Circuit, switch: int, reset: Reset | None, seconds: float) -> str | None:
    """Return how the mutant behind a switch is equivalent to the sound design, or None if no proof is found in time."""
    deadline = time.monotonic() + seconds
    rings: list[set[int]] = []
    for ring in _spread(circuit, switch, time.monotonic() + seconds * _SHARE_FOR_SPREADING):
        if not ring:
            return UNSEEN if rings else SAME_STATE
        rings.append(ring)
    if not circuit.steps:
        return None
    for attempt in _ATTEMPTS:
        now = time.monotonic()
        until = min(deadline, now + seconds * _SHARE_FOR_AN_ATTEMPT)
        if attempt.cycles_after > len(rings) or now >= until:
            continue
        differing = set[int]().union(*rings[: attempt.cycles_after]) - {_PORTS}
        if _holds_over_time(circuit, switch, differing, attempt.cycles_before, reset, until):
            return REACHABLE
    return None


def _spread(circuit: Circuit, switch: int, deadline: float) -> Iterator[set[int]]:
    """Yield ring after ring of further variables that may differ. It ends with none, at an output, or in time."""
    aig = Aig()
    differing: set[int] = set()

    @cache
    def sound_variable(node: int) -> int:
        return FALSE if node in circuit.switches else aig.variable()

    @cache
    def own_variable(node: int) -> int:
        return aig.variable()

    def faulty_variable(node: int) -> int:
        if node == switch:
            return TRUE
        return own_variable(node) if node in differing else sound_variable(node)

    sound = aig.copier(circuit.aig, sound_variable)
    faulty = aig.copier(circuit.aig, faulty_variable)

    # Most faults that are masked at all are masked within a few cells, where the solver has little to look at.
    near = _next_gates(circuit, switch)
    differences = [aig.differ(sound(literal_of(node)), faulty(literal_of(node))) for node in near]
    seen = aig.seen_true(differences)
    unseen = {node: differences[index] for index, node in enumerate(near) if not seen[index]}
    halfway = (time.monotonic() + deadline) / 2
    verdicts = may_be_true(aig, list(unseen.values()), halfway) if unseen else []
    same = {node: sound(literal_of(node)) for node, may_differ in zip(unseen, verdicts, strict=True) if not may_differ}

    while time.monotonic() < deadline and len(aig.nodes) < _MOST_GATES:
        faulty = aig.copier(circuit.aig, faulty_variable, {} if differing else same)
        suspects = {}
        for variable, causes in _exposed(circuit, switch, differing).items():
            difference = aig.any(aig.differ(sound(cause), faulty(cause)) for cause in causes)
            if difference != FALSE:
                suspects[variable] = difference
        verdicts = aig.seen_true(list(suspects.values()))
        if suspects and not any(verdicts):
            verdicts = may_be_true(aig, list(suspects.values()), deadline)
        ring = {variable for variable, may_differ in zip(suspects, verdicts, strict=True) if may_differ}
        yield ring
        if not ring or _PORTS in ring:
            return
        differing.update(ring)


def _next_gates(circuit: Circuit, switch: int) -> list[int]:
    """Return the gates nearest to a switch. Where the fault lies in simple logic, return only the simple ones."""
    found = [switch]
    for node in found:  # the list grows, so this is a search by breadth
        if len(found) <= _NEXT_GATES:
            found += [reader for reader in circuit.readers[node] if reader not in found]
    gates = found[1:]
    if all(_is_simple(circuit, literal_of(node)) for node in circuit.readers[switch]):
        return [node for node in gates if _is_simple(circuit, literal_of(node))]
    return gates


def _exposed(circuit: Circuit, switch: int, differing: Collection[int]) -> dict[int, list[int]]:
    """Return, for each variable that is supposed to be equal, the causes of it that a difference is wired to."""
    reached = circuit.reached_from([switch, *differing])
    exposed = {}
    for variable, causes in (*circuit.causes.items(), (_PORTS, circuit.outputs)):
        if variable not in differing and (touched := [cause for cause in causes if node_of(cause) in reached]):
            exposed[variable] = touched
    return exposed


def _holds_over_time(
    circuit: Circuit, switch: int, differing: set[int], cycles_before: int, reset: Reset | None, deadline: float
) -> bool:
    """Return whether all but the differing variables are proved to stay equal in every state that can be reached.

    The registers near the fault follow their logic. All other variables take any value in every cycle.

    Both designs power up in the same state, which may be any. With a reset, the first cycle is one of reset, and the
    outputs count from its end, unless initial values give them a meaning. The registers count at once, since what the
    first edge stores may stay for ever.

    Without initial values, the mutant has one more cycle of reset before that, and the sound design powers up in
    whatever state this leaves. So a fault that only stirs the junk of power-up does not count.
    """
    exposed = _exposed(circuit, switch, differing)
    if differing:
        roots = [cause for causes in exposed.values() for cause in causes]
    else:
        roots = [literal_of(node) for node in circuit.readers[switch]]
    modelled = _near(circuit, roots, differing, cycles_before)
    if len(modelled) > _MOST_LATCHES:
        return False

    # A variable goes by its node, and by whether it is the mutant's own. Only one that may differ has such a twin.
    aig = Aig()
    powered = aig.variable()  # true from the second cycle
    has_head_start = reset and not circuit.has_initial_values
    follows_the_mutant = inverse(powered) if has_head_start else FALSE  # said of the sound design
    started = aig.variable() if has_head_start else powered  # true after the reset
    latches: dict[tuple[int, bool], int] = {}
    for node in modelled:
        latches[node, False] = aig.variable()
        if node in differing:
            latches[node, True] = aig.variable()

    @cache
    def free(node: int, is_twin: bool) -> int:
        return aig.variable()

    def value(node: int, is_faulty: bool) -> int:
        if node == switch:
            return TRUE if is_faulty else follows_the_mutant
        if node in circuit.switches:
            return FALSE
        if reset and node == reset.node:
            return aig.choose(started, free(node, False), TRUE if reset.level else FALSE)
        is_twin = is_faulty and node in differing
        if node in modelled:
            return aig.choose(powered, latches[node, is_twin], free(node, False))
        return aig.choose(started, free(node, is_twin), free(node, False))

    sound = aig.copier(circuit.aig, lambda node: value(node, is_faulty=False))
    faulty = aig.copier(circuit.aig, lambda node: value(node, is_faulty=True))
    differences = {
        variable: aig.any(aig.differ(sound(cause), faulty(cause)) for cause in causes)
        for variable, causes in exposed.items()
    }
    if has_head_start and _PORTS in differences:
        differences[_PORTS] = aig.both(started, differences[_PORTS])
    any_differs = aig.any(differences.values())
    next_values = {powered: TRUE, started: powered} if has_head_start else {powered: TRUE}
    for (node, is_twin), latch in latches.items():
        copy = faulty if is_twin else sound
        next_values[latch] = copy(circuit.steps[node])
    return len(aig.nodes) < _MOST_GATES and is_never_true(aig, any_differs, next_values, deadline)


def _near(circuit: Circuit, roots: list[int], differing: set[int], cycles: int) -> set[int]:
    """Return the registers that may differ, and the simple ones up to so many cycles before those and the roots."""
    kept = {node for node in differing if node in circuit.steps}
    seen = set(kept)
    roots = [*roots, *(circuit.steps[node] for node in kept)]
    for _ in range(cycles):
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
