"""Holds an arithmetic proof to a simulation of its covers and of random inputs."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from convdv.design.yosys_json import Bit, Netlist
from convdv.device.proofs import ArithmeticProof

from .hdl import Hdl
from .simulation import Trace, signal_lines, simulate
from .workspace import Workspace

Sample = dict[str, int]  # the value of each port's term
RANDOM_SAMPLES = 100
_SHARES_OF_PORTS_CHANGED = (0.1, 0.5, 1)


class Edge(NamedTuple):
    """Describes an edge of a clock."""

    clock: Bit
    level: int  # after the edge


class Sampler:
    """Gives the outputs that Verilator computes for inputs."""

    def __init__(self, proof: ArithmeticProof, hdl: Hdl, netlist: Netlist, edge: Edge | None, space: Workspace) -> None:
        self._proof = proof
        self._hdl = hdl
        self._edge = edge
        self._space = space
        self._inputs = {name: port.bits for name, port in netlist.ports_of("input").items()}
        self._outputs = {name: port.bits for name, port in netlist.ports_of("output").items()}
        self._cycles = range(proof.cycles + 1)
        self._widths = {
            self._term(name, cycle): len(port.bits) for name, port in netlist.ports.items() for cycle in self._cycles
        }

    def declarations(self) -> str:
        """Return SMT-LIB in which the ports are free, with no design between them."""
        return "".join(f"(declare-const {term} (_ BitVec {width}))\n" for term, width in self._widths.items())

    def as_term(self, sample: Sample) -> str:
        """Return the term that the ports have the sample's values."""
        equalities = (f"(= {term} (_ bv{value} {self._widths[term]}))" for term, value in sample.items())
        return f"(and true true {' '.join(equalities)})"

    def varied(self, samples: Sequence[Sample]) -> list[Sample]:
        """Return random inputs. Many keep a part of some sample, since `given` may allow few others."""
        generator = random.Random(1)
        variations = []
        for _ in range(RANDOM_SAMPLES):
            sample = dict(generator.choice(samples))
            share = generator.choice(_SHARES_OF_PORTS_CHANGED)
            for term in sample:
                if generator.random() < share:
                    width = self._widths[term]
                    changed_bits = generator.choice((width, generator.randint(1, width)))
                    sample[term] ^= generator.getrandbits(changed_bits)
            variations.append(sample)
        return variations

    def completed(self, samples: Sequence[Sample]) -> list[Sample]:
        """Return the samples of inputs with their outputs."""
        input_bits = [bit for bits in self._inputs.values() for bit in bits]
        # Outputs get columns by their places, since two of them may share a bit.
        output_columns = {}
        column_count = 0
        for name, bits in self._outputs.items():
            output_columns[name] = range(column_count, column_count + len(bits))
            column_count += len(bits)
        set_up = [f"clock {input_bits.index(self._edge.clock)} {self._edge.level}"] if self._edge else []
        set_up += signal_lines("input", self._inputs, input_bits)
        set_up += signal_lines("output", output_columns, range(column_count))
        set_up.append(f"outputs {column_count}")

        traces = [Trace("", tuple(self._word(sample, cycle) for cycle in self._cycles)) for sample in samples]
        completed = [dict(sample) for sample in samples]
        for event in simulate(self._proof, self._hdl, self._space, set_up, traces, "replay 1"):
            if event.kind == "outputs":
                for name, columns in output_columns.items():
                    lowest_first = event.text[columns.start : columns.stop]
                    completed[event.trace][self._term(name, event.cycle)] = int(lowest_first[::-1], 2)
        return completed

    def _word(self, sample: Sample, cycle: int) -> str:
        """Return the inputs of one cycle as a trace has them, each from its lowest bit."""
        terms = [self._term(name, cycle) for name in self._inputs]
        return "".join(f"{sample[term]:0{self._widths[term]}b}"[::-1] for term in terms) or "0"

    def _term(self, port: str, cycle: int) -> str:
        return f"|{port}@{cycle}|" if self._proof.cycles else f"|{port}|"
