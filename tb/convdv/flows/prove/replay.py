"""Holds a protocol proof to a simulation: its traces must do the same there, and random input must break nothing."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from convdv.device.proofs import ProtocolProof

from .hdl import Hdl
from .netlist import Instrumented
from .simulation import Event, Trace, disagreement, listed, signals, simulate
from .workspace import Workspace

_ATTEMPTS = 6  # at a trace, with other values for unknown bits
_RANDOM_CYCLES = 30_000


class Replayer:
    """Turns ABC's traces into those of the simulator, and runs them."""

    def __init__(self, proof: ProtocolProof, hdl: Hdl, circuit: Instrumented, space: Workspace) -> None:
        self._proof, self._hdl, self._circuit, self._space = proof, hdl, circuit, space
        self._inputs = [bit for bits in circuit.inputs.values() for bit in bits]
        self._registers = [bit for bits in circuit.registers.values() for bit in bits]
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
        named = {bit for name, net in self._circuit.nets.items() if not name.startswith("$") for bit in net["bits"]}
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
            for attempt in attempts:
                void = min((event.cycle for event in attempt if event.kind == "assume"), default=None)
                for event in attempt:
                    if event.kind == "assert" and event.cycle > 0 and (void is None or event.cycle < void):
                        raise disagreement(f"{event.text} fails in cycle {event.cycle} of the trace to {name}")
            legal = [attempt for attempt in attempts if not any(_is_void(event) for event in attempt)]
            if not legal:
                broken = next(event.text for event in attempts[0] if _is_void(event))
                raise disagreement(f"the trace to {name} breaks the assumption {broken}")
            reached = {event.text for attempt in legal for event in attempt if event.kind == "cover"}
            if name in self._proof.covers and name not in reached:
                raise disagreement(f"the trace to the cover {name} does not reach it")
        for event in events:
            if event.kind == "assert" and event.trace < 0:
                raise disagreement(f"{event.text} fails under random input, in cycle {event.cycle}")
        return next(event.cycle for event in events if event.kind == "explored")

    def _word(self, kind: str, wires: Mapping[str, list[int | str]], frame: str) -> str:
        keys = [(kind, name, index) for name, bits in wires.items() for index in range(len(bits))]
        return "".join(frame[self._positions[key]] if key in self._positions else "0" for key in keys)

    def _simulate(self, traces: list[Trace], *commands: str) -> list[Event]:
        return simulate(self._proof, self._hdl, self._space, self._set_up(), traces, *commands)

    def _set_up(self) -> Iterator[str]:
        proof, circuit = self._proof, self._circuit
        columns = {bit: column for column, bit in enumerate(self._inputs)}
        yield f"clock {columns[circuit.inputs[proof.clock][0]]} 1"
        yield f"reset {columns[circuit.inputs[proof.reset][0]]} {int(bool(proof.reset_level))}"
        yield from (f"bus {listed([columns[bit] for bit in bits])}" for bits in circuit.inputs.values())
        yield from (f"assume {name}" for name in proof.assumes if " " not in name)
        yield from (f"skip {name}" for name in proof.skips if " " not in name)
        yield from signals("input", circuit.ports, self._inputs)
        driven = {bit for port in circuit.ports.values() for bit in port["bits"]}
        undriven = ["" if bit in driven else bit for bit in self._inputs]
        yield from signals("input", circuit.nets, undriven, proof.top)
        without_value = ["" if bit in circuit.initialised else bit for bit in self._registers]
        yield from signals("register", circuit.nets, without_value, proof.top)

    @staticmethod
    def _by_attempt(events: list[Event], traces: int) -> list[list[list[Event]]]:
        groups = defaultdict(list)
        for event in events:
            groups[event.trace, event.attempt].append(event)
        return [[groups[trace, attempt] for attempt in range(_ATTEMPTS)] for trace in range(traces)]


def _is_void(event: Event) -> bool:
    """In the first cycle, an assumption may look at a `$past` that the simulator cannot be given."""
    return event.kind == "assume" and event.cycle > 0
