"""What is known of a model's tensors before it is divided into layers, and which nodes nothing can run."""

from dataclasses import dataclass, field

from onnx import NodeProto

from convdv_golden.networks.model import ModelTensor
from convdv_golden.numbers.formats import Array

from .nodes import reads, writes


@dataclass
class Survey:
    """Holds what a trial run or shape inference has found.

    Attributes:
        nodes: The nodes that can run, each after those that it reads from.
        tensors: The shape and type of what they write, without sequences and the types that NumPy lacks.
        values: The values of at least those tensors that do not depend on the model's inputs.
        stopped: The other nodes, each with the reason.
    """

    nodes: list[NodeProto] = field(default_factory=list)
    tensors: dict[str, ModelTensor] = field(default_factory=dict)
    values: dict[str, Array] = field(default_factory=dict)
    stopped: list[tuple[NodeProto, str]] = field(default_factory=list)
    _stopped_by: dict[str, str] = field(default_factory=dict)  # for each missing tensor, the operator at the root

    def stop(self, node: NodeProto, why: str) -> None:
        """Note a node that cannot run for a reason of its own."""
        self.stopped.append((node, why))
        self._stopped_by |= dict.fromkeys(writes(node), node.op_type)

    def stop_if_dependent(self, node: NodeProto) -> bool:
        """Stop a node if it reads from a stopped one, and return whether it does."""
        root = next((self._stopped_by[name] for name in reads(node) if name in self._stopped_by), None)
        if root is None:
            return False
        self.stopped.append((node, f"it depends on {root}, which cannot run"))
        self._stopped_by |= dict.fromkeys(writes(node), root)
        return True

    def is_missing(self, name: str) -> bool:
        """Return whether a stopped node would have written a tensor."""
        return name in self._stopped_by
