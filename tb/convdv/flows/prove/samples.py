"""Holds an arithmetic proof to a simulation of its covers and of random inputs."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

from convdv.device.proofs import ArithmeticProof

from .hdl import Hdl
from .simulation import Trace, signals, simulate
from .workspace import Workspace

Sample = dict[str, int]  # the value of each port's term
RANDOM_SAMPLES = 100


class Sampler:
    """Gives the outputs that Verilator computes for inputs."""

    def __init__(
        self, proof: ArithmeticProof, hdl: Hdl, ports: Mapping[str, Any], clock: tuple[Any, int] | None
    ) -> None:
        self._proof, self._hdl, self._clock = proof, hdl, clock
        self._inputs = {name: port for name, port in ports.items() if port["direction"] == "input"}
        self._outputs = {name: port for name, port in ports.items() if port["direction"] == "output"}
        self._cycles = range(proof.cycles + 1)
        self._widths = {
            self._term(name, cycle): len(port["bits"]) for name, port in ports.items() for cycle in self._cycles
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
            share = generator.choice((0.1, 0.5, 1))
            for term in sample:
                if generator.random() < share:
                    width = self._widths[term]
                    sample[term] ^= generator.getrandbits(generator.choice((width, generator.randint(1, width))))
            variations.append(sample)
        return variations

    def completed(self, samples: Sequence[Sample], space: Workspace) -> list[Sample]:
        """Return the samples of inputs with their outputs."""
        input_bits = [bit for port in self._inputs.values() for bit in port["bits"]]
        set_up = [f"clock {input_bits.index(self._clock[0])} {self._clock[1]}"] if self._clock else []
        set_up += signals("input", self._inputs, input_bits)
        spans, total = {}, 0
        for name, port in self._outputs.items():
            spans[name] = range(total, total := total + len(port["bits"]))
        set_up += signals("output", {name: {"bits": span} for name, span in spans.items()}, range(total))
        traces = [Trace("", tuple(self._word(sample, cycle) for cycle in self._cycles)) for sample in samples]
        completed = [dict(sample) for sample in samples]
        for event in simulate(self._proof, self._hdl, space, [*set_up, f"outputs {total}"], traces, "replay 1"):
            for name, span in spans.items() if event.kind == "outputs" else ():
                value = int(event.text[span.start : span.stop][::-1], 2)
                completed[event.trace][self._term(name, event.cycle)] = value
        return completed

    def _word(self, sample: Sample, cycle: int) -> str:
        terms = [self._term(name, cycle) for name in self._inputs]
        return "".join(f"{sample[term]:0{self._widths[term]}b}"[::-1] for term in terms) or "0"

    def _term(self, port: str, cycle: int) -> str:
        return f"|{port}@{cycle}|" if self._proof.cycles else f"|{port}|"
