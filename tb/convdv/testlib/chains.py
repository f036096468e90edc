"""Tests in which each job reads what the jobs before it left in device memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random
from typing import ClassVar

import numpy as np

from convdv.core.cases import Arrays, Case
from convdv.device.base import Device, refusal_of
from convdv.stimulus.data import EXACT, is_checkable, reorders, with_data
from convdv.stimulus.generator import NoJobError
from convdv_golden import Graph, Job, JobError, Node, Step, random_inputs

from .random_test import RandomJobsTest, case_name

_TRIES = 20
_KEPT_SHARE = 0.85  # of the operands, from one try to the next
# The latest chain, by its test, seed and first number. Its jobs are asked for one at a time.
_latest: dict[tuple[type, int, int], tuple[Device, list[Case]]] = {}


class ChainTest(RandomJobsTest):
    """Runs small networks, one job after the other."""

    length: ClassVar[int]
    data = ("normal",)

    def nodes(self, rng: Random, device: Device) -> Sequence[Node]:
        """Return `length` jobs. After a `NoJobError` or a `JobError` it is asked again."""
        raise NotImplementedError

    @classmethod
    def _linked(cls) -> int:
        return cls.length

    def case(self, seed: int, number: int, device: Device) -> Case:
        """The inputs that an earlier job wrote come from the reference here, but from memory in the device."""
        first = number - (number - 1) % self.length
        key = (type(self), seed, first)
        if key not in _latest or _latest[key][0] is not device:
            _latest.clear()
            _latest[key] = device, list(self._chain(seed, first, device))
        case = _latest[key][1][number - first]
        return replace(case, inputs={name: values.copy() for name, values in case.inputs.items()})

    def _chain(self, seed: int, first: int, device: Device) -> Iterator[Case]:
        rng = self._stream(seed, first)
        # Whether the test can run must not depend on the seed, so one that finds no chain falls back on a fixed one.
        graph = self._graph(Random(0), device) if first == 1 else None
        try:
            graph = self._graph(Random(int(rng.integers(1 << 63))), device)
        except NoJobError:
            graph = graph or self._graph(Random(0), device)
        steps = _steps(graph, rng, device)
        in_memory: dict[str, None] = {}
        for number, (node, inputs, _) in enumerate(steps, start=first):
            conditions = replace(self._conditions(rng), labels=node.tensors, keep=(*in_memory,))
            yield Case(case_name(number), node.job, inputs, conditions=conditions)
            in_memory |= dict.fromkeys(node.tensors.values())

    def _graph(self, rng: Random, device: Device) -> Graph:
        for _ in range(_TRIES):
            try:
                nodes = self.nodes(rng, device)
                if not (reason := next(filter(None, (refusal_of(device, node.job) for node in nodes)), None)):
                    return Graph(nodes)
            except (JobError, NoJobError) as error:
                reason = str(error)
        raise NoJobError(f"the device takes no such chain; the last was refused because {reason}")


def _steps(graph: Graph, rng: np.random.Generator, device: Device) -> list[Step]:
    """Return the chain with its data. Where the device reorders sums, that is exact, and sparser until all are."""

    def fill(job: Job) -> Arrays:
        if not reorders(device, job):
            return random_inputs(job, rng)
        inputs = dict(with_data(job, rng, EXACT, device, fixed=("alpha", "beta"))[1])
        for spec in job.operands:
            signs = np.sign(inputs[spec.name])  # later jobs multiply these again
            inputs[spec.name] = np.where(rng.random(spec.shape) < density, signs, np.float32(0))
        return inputs

    for attempt in range(_TRIES):
        density = _KEPT_SHARE**attempt
        steps = list(graph.run(fill=fill, reference=device.reference))
        if all(is_checkable(device, step.node.job, step.inputs) for step in steps):
            break
    return steps
