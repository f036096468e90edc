"""Tracks the activations that stay in device memory, from the layer that writes them to the last that reads them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from convdv.core.cases import Arrays, Conditions
from convdv.device.base import Device, MemoryMappedDevice, windows_of
from convdv.device.packing import Packed
from convdv_golden import Job, TensorSpec, byte_roles, pack

from .placement import PlacedLayer


class _LiveTensor(NamedTuple):
    label: str  # under which the memory keeps it
    spec: TensorSpec
    values: NDArray[np.generic]  # as they were read back


class LiveTensors:
    """Tells each layer's job which of its inputs lie in memory already, and which tensors to leave there.

    An input that is not left in place is written to memory again, from what the device gave.
    """

    def __init__(self, layers: Sequence[PlacedLayer], device: Device) -> None:
        # Streams and address windows keep nothing from one job to the next.
        self._device = device if isinstance(device, MemoryMappedDevice) and not windows_of(device) else None
        self._live: dict[str, _LiveTensor] = {}
        self._viewed: dict[str, str] = {}  # for each view, the tensor whose bytes it shows
        self._last_reader: dict[str, int] = {}  # for each tensor, the position of the last job that reads it
        for position, placed in enumerate(layers):
            layer = placed.layer
            if layer.is_view and layer.reads:
                self._viewed |= dict.fromkeys(layer.writes, self._storage_of(layer.reads[0]))
            elif placed.job:
                self._last_reader |= dict.fromkeys(map(self._storage_of, layer.reads), position)

    def conditions_for(self, position: int, placed: PlacedLayer, inputs: Arrays, conditions: Conditions) -> Conditions:
        """Return the conditions with labels for the inputs that lie in memory just as the job wants them.

        Tensors that no layer from this one on reads are freed.
        """
        assert placed.job
        stored = self._stored(placed.job)
        if not stored:
            self._live = {}
            return conditions
        self._live = {name: tensor for name, tensor in self._live.items() if self._last_reader[name] >= position}

        labels: dict[str, str] = {}
        for key, binding in placed.layer.bindings.items():
            tensor = self._live.get(self._storage_of(binding.name))
            if not tensor or key not in inputs or key not in stored:
                continue
            # Two operands under one label would share their data, which a minimised failure could not replay.
            if tensor.label not in labels.values() and _has_same_bytes(tensor, stored[key], inputs[key]):
                labels[key] = tensor.label
        labels["out"] = f"{placed.file_name}.out"
        return replace(conditions, labels=labels, keep=tuple(tensor.label for tensor in self._live.values()))

    def add_result(self, placed: PlacedLayer, conditions: Conditions, values: NDArray[np.generic]) -> None:
        """Note that a layer's result now lies in memory, if a later job reads it."""
        assert placed.job
        name = placed.layer.bindings["out"].name
        if "out" in conditions.labels and name in self._last_reader:
            self._live[name] = _LiveTensor(conditions.labels["out"], self._stored(placed.job)["out"], values)

    def clear(self) -> None:
        """Note that nothing lies in memory any more, since jobs have run that kept none of it."""
        self._live = {}

    def _storage_of(self, name: str) -> str:
        return self._viewed.get(name, name)

    def _stored(self, job: Job) -> dict[str, TensorSpec]:
        """Return how the job's tensors lie in memory, or nothing if the memory keeps none from one job to the next."""
        stored = self._device.stored(job) if self._device else {}
        return {} if any(isinstance(spec, Packed) for spec in stored.values()) else stored


def _has_same_bytes(tensor: _LiveTensor, spec: TensorSpec, values: NDArray[np.generic]) -> bool:
    """Return whether a tensor in memory can serve as an input. Two shapes or layouts often give the same bytes."""
    if tensor.spec.nbytes != spec.nbytes or not np.array_equal(byte_roles(tensor.spec), byte_roles(spec)):
        return False
    in_memory = np.zeros(spec.nbytes, np.uint8)
    wanted = np.zeros(spec.nbytes, np.uint8)
    pack(tensor.values, tensor.spec, in_memory)
    pack(values, spec, wanted)
    return bool(np.array_equal(in_memory, wanted))
