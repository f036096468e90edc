"""Tests in which each job reads what the jobs before it left in device memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from random import Random
from typing import ClassVar

import numpy as np

from convdv.core.cases import Arrays, Case, case_name
from convdv.device.base import Device, refusal_of
from convdv.stimulus.data import BLEND_KEYS, EXACT, is_checkable, reorders, with_data
from convdv.stimulus.generator import NoJobError
from convdv_golden import Graph, Job, JobError, Node, Step, random_inputs

from .random_test import RandomJobsTest

_TRIES = 20
_KEPT_SHARE = 0.85  # the share of the operands, from one try to the next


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
        """Return one job of a chain. What an earlier job wrote comes from the reference here, and not from memory."""
        first = number - (number - 1) % self.length
        make_test: Callable[[], ChainTest] = type(self)
        case = _latest_chain(make_test, seed, first, device)[number - first]
        return replace(case, inputs={name: values.copy() for name, values in case.inputs.items()})

    def _chain(self, seed: int, first: int, device: Device) -> Iterator[Case]:
        rng = self._rng_for(seed, first)
        # Whether the test can run must not depend on the seed, so one that finds no chain falls back on a fixed one.
        graph = self._graph(Random(0), device) if first == 1 else None
        try:
            graph = self._graph(Random(int(rng.integers(1 << 63))), device)
        except NoJobError:
            graph = graph or self._graph(Random(0), device)
        in_memory: dict[str, None] = {}  # the labels, in order
        for number, (node, inputs, _) in enumerate(_steps(graph, rng, device), start=first):
            conditions = replace(self._conditions(rng), labels=node.tensors, keep=(*in_memory,))
            yield Case(case_name(number), node.job, inputs, conditions=conditions)
            in_memory |= dict.fromkeys(node.tensors.values())

    def _graph(self, rng: Random, device: Device) -> Graph:
        """Return a chain of which the device takes every job, or raise NoJobError."""
        for _ in range(_TRIES):
            try:
                nodes = self.nodes(rng, device)
                refusals = (refusal_of(device, node.job) for node in nodes)
                reason = next(filter(None, refusals), None)
                if not reason:
                    return Graph(nodes)
            except (JobError, NoJobError) as error:
                reason = str(error)
        raise NoJobError(f"the device takes no such chain; the last was refused because {reason}")


@lru_cache(maxsize=1)
def _latest_chain(test: Callable[[], ChainTest], seed: int, first: int, device: Device) -> list[Case]:
    """Return the cases of the chain that starts at the number `first`. They are asked for one at a time."""
    return list(test()._chain(seed, first, device))


def _steps(graph: Graph, rng: np.random.Generator, device: Device) -> list[Step]:
    """Return the chain with its data. Where the device reorders sums, that is exact, and sparser until all are."""
    for attempt in range(_TRIES):
        fill = partial(_inputs, density=_KEPT_SHARE**attempt, rng=rng, device=device)
        steps = list(graph.run(fill=fill, reference=device.reference))
        if all(is_checkable(device, step.node.job, step.inputs) for step in steps):
            break
    return steps


def _inputs(job: Job, density: float, rng: np.random.Generator, device: Device) -> Arrays:
    if not reorders(device, job):
        return random_inputs(job, rng)
    _, exact = with_data(job, rng, EXACT, device, fixed=BLEND_KEYS)
    inputs = dict(exact)
    for spec in job.operands:
        signs = np.sign(inputs[spec.name])  # later jobs multiply these again
        inputs[spec.name] = np.where(rng.random(spec.shape) < density, signs, np.float32(0))
    return inputs
