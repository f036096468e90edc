"""Tests in which each job reads what the jobs before it left in device memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from convdv_golden import Graph, Job, Node, make_job, random_inputs

from ..core.cases import Case
from ..core.device import Device
from ..stimulus.randomizer import Jobs, Randomizer
from ..stimulus.sizing import checked, first_usable
from .random_test import RandomJobsTest, case_name

# The latest chain, by its test, seed and first number. Its jobs are asked for one at a time.
_latest: dict[tuple[type, int, int], tuple[Device, list[Case]]] = {}


def drawn(jobs: Jobs, rand: Randomizer, **fixed: Any) -> Job:
    """A random job, some of whose keys the node before it has decided."""
    return make_job(**jobs.draw(rand) | fixed)


class ChainTest(RandomJobsTest):
    length: ClassVar[int]
    data = ("normal",)

    def nodes(self, rand: Randomizer) -> Sequence[Node]:
        """`length` jobs. A `JobError` makes it try again."""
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

        def attempt(_: int) -> Graph:
            nodes = self.nodes(Randomizer(rng, device, {}))
            return Graph([node._replace(job=checked(node.job, device)) for node in nodes])

        steps = first_usable(attempt).run(fill=partial(random_inputs, rng=rng), reference=device.reference)
        in_memory: dict[str, None] = {}
        for number, (node, inputs, _) in enumerate(steps, start=first):
            conditions = replace(self._conditions(rng), labels=node.tensors, keep=(*in_memory,))
            yield Case(case_name(number), node.job, inputs, conditions=conditions)
            in_memory |= dict.fromkeys(node.tensors.values())
