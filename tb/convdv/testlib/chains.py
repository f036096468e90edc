"""Tests in which each job reads what the jobs before it left in device memory."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from convdv_golden import Job, TensorSpec, compute, make_job, pack, random_inputs, unpack

from ..core.cases import Case
from ..core.device import Device
from ..stimulus.randomizer import Jobs, Randomizer
from ..stimulus.sizing import checked, first_usable
from .random_test import RandomJobsTest, case_name


class Step(NamedTuple):
    job: Job
    labels: Mapping[str, str]  # inputs and results that other steps share, by the name that they share


def drawn(jobs: Jobs, rand: Randomizer, **fixed: Any) -> Job:
    """A random job, some of whose keys the step before it has decided."""
    return make_job(**jobs.draw(rand) | fixed)


class ChainTest(RandomJobsTest):
    length: ClassVar[int]
    data = ("normal",)

    def steps(self, rand: Randomizer) -> Sequence[Step]:
        """`length` jobs. A `JobError` makes it draw again."""
        raise NotImplementedError

    def case(self, seed: int, number: int, device: Device) -> Case:
        """The inputs that an earlier step wrote come from the golden model here, but from memory in the device."""
        first = number - (number - 1) % self.length
        rng = self._stream(seed, first)

        def attempt(_: int) -> Sequence[Step]:
            return [Step(checked(job, device), labels) for job, labels in self.steps(Randomizer(rng, device, {}))]

        left: dict[str, tuple[TensorSpec, NDArray[Any]]] = {}
        for job, labels in first_usable(attempt)[: number - first + 1]:
            inputs = random_inputs(job, rng)
            for key, spec in job.inputs.items():
                if labels.get(key) in left:
                    inputs[key] = _seen_as(spec, *left[labels[key]])
            case = Case(
                case_name(number), job, inputs, conditions=replace(self._conditions(rng), labels=labels, keep=(*left,))
            )
            tensors, specs = inputs | compute(job, inputs), job.inputs | job.results
            left |= {label: (specs[key], tensors[key]) for key, label in labels.items()}
        return case


def _seen_as(constraints: TensorSpec, stored: TensorSpec, values: NDArray[Any]) -> NDArray[Any]:
    """The transposer's packed array and a VECT_C tensor are two views of the same bytes."""
    memory = np.zeros(stored.nbytes, np.uint8)
    pack(values, stored, memory)
    return unpack(memory, constraints)
