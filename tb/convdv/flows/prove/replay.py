"""Holds a protocol proof to a simulation: its traces must do the same there, and random input must break nothing."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping

from convdv.design.yosys_json import Bit
from convdv.device.proofs import ProtocolProof

from .hdl import Hdl
from .instrument import Instrumented
from .simulation import RANDOM_INPUT, Event, Trace, disagreement, listed, signal_lines, simulate
from .workspace import Workspace

_ATTEMPTS = 6  # at a trace, with other values for unknown bits
_RANDOM_CYCLES = 30_000


class Replayer:
    """Turns ABC's traces into traces for the simulator, and runs them."""

    def __init__(self, proof: ProtocolProof, hdl: Hdl, circuit: Instrumented, space: Workspace) -> None:
        self._proof = proof
        self._hdl = hdl
        self._circuit = circuit
        self._space = space
        self._inputs = [bit for bits in circuit.inputs.values() for bit in bits]
        self._registers = [bit for bits in circuit.registers.values() for bit in bits]
        # Where ABC's traces have each bit, by its kind, its wire's name and its index there.
        self._positions: dict[tuple[str, str, int], int] = {}
        for line in (space.folder / "gates.aim").read_text().splitlines():
            if line.startswith(("input ", "init ")):
                kind, position, index, name = line.split(maxsplit=3)
                self._positions[kind, name, int(index)] = int(position)

    def last_trace(self) -> Trace:
        """Return the trace that ABC has just written."""
        lines = (self._space.folder / "trace.aiw").read_text().partition("#")[0].splitlines()
        frames = [line.strip() for line in lines[1:] if line.strip()]
        cycles = tuple(self._word("input", self._circuit.inputs, frame) for frame in frames)
        return Trace(self._word("init", self._circuit.registers, frames[0]), cycles)

    def can_set_every_bit(self) -> bool:
        """Return whether the ports and the registers with a name are all that a trace chooses."""
        named = {bit for name, bits in self._circuit.nets.items() if not name.startswith("$") for bit in bits}
        return self._circuit.inputs.keys() == self._circuit.ports.keys() and named.issuperset(self._registers)

    def fails_too(self, trace: Trace) -> bool:
        """Return whether an assertion fails in a counterexample's last cycle."""
        (attempts,) = self._by_attempt(self._simulate([trace], f"replay {_ATTEMPTS}"), 1)
        last = len(trace.cycles) - 1
        return any(event.kind == "assert" and event.cycle == last for events in attempts for event in events)

    def confirm(self, traces: Mapping[str, Trace]) -> int:
        """Replay the traces to covers and assertions, go on at random, and return how many random cycles were legal."""
        events = self._simulate(list(traces.values()), f"replay {_ATTEMPTS}", f"explore {_RANDOM_CYCLES}")
        for name, attempts in zip(traces, self._by_attempt(events, len(traces)), strict=True):
            self._confirm_trace(name, attempts)
        for event in events:
            if event.kind == "assert" and event.trace == RANDOM_INPUT:
                raise disagreement(f"{event.text} fails under random input, in cycle {event.cycle}")
        return next(event.cycle for event in events if event.kind == "explored")

    def _confirm_trace(self, goal: str, attempts: list[list[Event]]) -> None:
        """Raise NotProved unless the trace to a goal is legal, fails no assertion and, for a cover, reaches that."""
        for attempt in attempts:
            first_void_cycle = min((event.cycle for event in attempt if event.kind == "assume"), default=math.inf)
            for event in attempt:
                if event.kind == "assert" and 0 < event.cycle < first_void_cycle:
                    raise disagreement(f"{event.text} fails in cycle {event.cycle} of the trace to {goal}")
        legal = [attempt for attempt in attempts if not any(map(_is_void, attempt))]
        if not legal:
            broken = next(event.text for event in attempts[0] if _is_void(event))
            raise disagreement(f"the trace to {goal} breaks the assumption {broken}")
        reached = {event.text for attempt in legal for event in attempt if event.kind == "cover"}
        if goal in self._proof.covers and goal not in reached:
            raise disagreement(f"the trace to the cover {goal} does not reach it")

    def _word(self, kind: str, wires: Mapping[str, list[Bit]], frame: str) -> str:
        """Return the wires' bits in a line of ABC's trace. One that the circuit does not use is 0."""
        keys = [(kind, name, index) for name, bits in wires.items() for index in range(len(bits))]
        return "".join(frame[self._positions[key]] if key in self._positions else "0" for key in keys)

    def _simulate(self, traces: list[Trace], *commands: str) -> list[Event]:
        return simulate(self._proof, self._hdl, self._space, self._set_up(), traces, *commands)

    def _set_up(self) -> Iterator[str]:
        """Yield the lines that tell simulation.cpp what the columns of a trace are."""
        proof = self._proof
        circuit = self._circuit
        columns = {bit: column for column, bit in enumerate(self._inputs)}
        yield f"clock {columns[circuit.inputs[proof.clock][0]]} 1"
        yield f"reset {columns[circuit.inputs[proof.reset][0]]} {int(bool(proof.reset_level))}"
        yield from (f"bus {listed([columns[bit] for bit in bits])}" for bits in circuit.inputs.values())
        yield from (f"assume {name}" for name in proof.assumes if " " not in name)
        yield from (f"skip {name}" for name in proof.skips if " " not in name)
        yield from signal_lines("input", circuit.ports, self._inputs)
        driven = {bit for bits in circuit.ports.values() for bit in bits}
        undriven = ["" if bit in driven else bit for bit in self._inputs]
        yield from signal_lines("input", circuit.nets, undriven, proof.top)
        without_value = ["" if bit in circuit.initialised else bit for bit in self._registers]
        yield from signal_lines("register", circuit.nets, without_value, proof.top)

    @staticmethod
    def _by_attempt(events: list[Event], traces: int) -> list[list[list[Event]]]:
        """Return the events of each attempt at each trace."""
        groups = defaultdict(list)
        for event in events:
            groups[event.trace, event.attempt].append(event)
        return [[groups[trace, attempt] for attempt in range(_ATTEMPTS)] for trace in range(traces)]


def _is_void(event: Event) -> bool:
    """Return whether an event breaks an assumption. In cycle 0, one may read a `$past` that the simulator lacks."""
    return event.kind == "assume" and event.cycle > 0
