"""Jobs joined by named tensors: a network, or any chain of layers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from convdv_golden.errors import JobError, located
from convdv_golden.jobs.inputs import checked_inputs
from convdv_golden.jobs.job import Job
from convdv_golden.jobs.results import compute
from convdv_golden.numbers.formats import Array, Arrays
from convdv_golden.tensors.layouts import TensorSpec, pack, unpack


class Node(NamedTuple):
    """Places a job in a graph.

    Attributes:
        job: The job.
        tensors: The graph's name for each of the job's inputs and results that has one.
        name: What messages call the node. Without one they give its number.
    """

    job: Job
    tensors: Mapping[str, str]
    name: str = ""


class Step(NamedTuple):
    """Holds a node with its arrays, keyed like its job's `inputs` and `results`."""

    node: Node
    inputs: dict[str, Array]
    results: dict[str, Array]


@dataclass(frozen=True)
class Graph:
    """Holds nodes in the order in which they run. A tensor is written at most once, before anything reads it."""

    nodes: Sequence[Node]

    def __post_init__(self) -> None:
        object.__setattr__(self, "nodes", tuple(self.nodes))
        specs: dict[str, TensorSpec] = {}
        for index, node in enumerate(self.nodes):
            with located(_label(index, node)):
                _check_node(node, specs)

    def run(
        self,
        tensors: Arrays | None = None,
        *,
        fill: Callable[[Job], Arrays] | None = None,
        reference: Callable[[Job, Arrays], Arrays] = compute,
    ) -> Iterator[Step]:
        """Compute each node once, when its step is asked for. A tensor is kept until its last reader.

        Args:
            tensors: The inputs that no earlier node writes, by their names in the graph.
            fill: A function of a job that gives the inputs which nothing else does.
            reference: What computes a job's results.

        Yields:
            A step for each node in turn.
        """
        given = tensors or {}
        live: dict[str, tuple[TensorSpec, Array]] = {}
        last_use = {name: index for index, node in enumerate(self.nodes) for name in node.tensors.values()}
        for index, node in enumerate(self.nodes):
            job = node.job
            with located(_label(index, node)):
                inputs = dict(fill(job)) if fill else {}
                for key, spec in job.inputs.items():
                    if (name := node.tensors.get(key)) in live:
                        inputs[key] = _seen_as(spec, *live[name])
                    elif name is not None and name in given:
                        inputs[key] = given[name]
                inputs = checked_inputs(job, inputs)
                results = dict(reference(job, inputs))
            arrays = inputs | results
            specs = job.inputs | job.results
            live = {name: (specs[key], arrays[key]) for key, name in node.tensors.items()} | live
            live = {name: tensor for name, tensor in live.items() if last_use[name] > index}
            yield Step(node, inputs, results)


def _label(index: int, node: Node) -> str:
    return f"node {node.name or index + 1}"


def _check_node(node: Node, specs: dict[str, TensorSpec]) -> None:
    """Check a node against the tensors named so far, and add to `specs` those that it is the first to name."""
    inputs = node.job.inputs
    results = node.job.results
    if unknown := [key for key in node.tensors if key not in inputs | results]:
        raise JobError(f"its job has no tensor '{unknown[0]}', only {', '.join(inputs | results)}")
    for key, spec in (inputs | results).items():
        if (name := node.tensors.get(key)) is None:
            continue
        if key in results and name in specs:
            raise JobError(f"it writes '{name}', which is already read or written")
        first = specs.setdefault(name, spec)
        if first.dtype is not spec.dtype or (first.shape != spec.shape and first.nbytes != spec.nbytes):
            raise JobError(
                f"it reads '{name}' as {spec.dtype} {list(spec.shape)}, but that is {first.dtype} {list(first.shape)}"
            )


def _seen_as(wanted: TensorSpec, stored: TensorSpec, values: Array) -> Array:
    """Return a tensor as its reader sees it. Another shape is a view of the same bytes, as a transposed array is."""
    if wanted.shape == stored.shape:
        return values
    memory = np.zeros(stored.nbytes, np.uint8)
    pack(values, stored, memory)
    return unpack(memory, wanted)
