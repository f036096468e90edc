"""The activations that stay in device memory from the layer that writes them to the last that reads them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from convdv.core.cases import Arrays, Conditions
from convdv.device.base import Device, MemoryMappedDevice, windows_of
from convdv.device.packing import Packed
from convdv_golden import Job, TensorSpec, byte_roles, pack

from .placement import Placed


class _Resident(NamedTuple):
    label: str
    spec: TensorSpec
    values: NDArray[np.generic]  # as they were read back


class Residents:
    """An input that is not left in place is written to memory again, from what the device gave."""

    def __init__(self, layers: Sequence[Placed], device: Device) -> None:
        self._device = device if isinstance(device, MemoryMappedDevice) and not windows_of(device) else None
        self._held: dict[str, _Resident] = {}
        self._origin: dict[str, str] = {}  # the tensor whose bytes a view shows
        self._last_read: dict[str, int] = {}
        for position, (layer, _, job, _) in enumerate(layers):
            if layer.is_view and layer.reads:
                self._origin |= dict.fromkeys(layer.writes, self._owner(layer.reads[0]))
            elif job:
                self._last_read |= dict.fromkeys(map(self._owner, layer.reads), position)

    def for_layer(self, position: int, placed: Placed, inputs: Arrays, conditions: Conditions) -> Conditions:
        """Labels the inputs that lie in memory just as the job wants them, and frees what no later layer reads."""
        assert placed.job
        stored, labels = self._stored(placed.job), dict[str, str]()
        self._held = {name: it for name, it in self._held.items() if stored and self._last_read[name] >= position}
        if not stored:
            return conditions
        for key, binding in placed.layer.bindings.items():
            held = self._held.get(self._owner(binding.name)) if key in inputs and key in stored else None
            # Two operands under one label would share their data, which a minimised failure could not replay.
            if held and held.label not in labels.values() and _lie_alike(held, stored[key], inputs[key]):
                labels[key] = held.label
        keep = tuple(it.label for it in self._held.values())
        return replace(conditions, labels=labels | {"out": f"{placed.file_name}.out"}, keep=keep)

    def add(self, placed: Placed, conditions: Conditions, out: NDArray[np.generic]) -> None:
        assert placed.job
        if "out" in conditions.labels and (name := placed.layer.bindings["out"].name) in self._last_read:
            self._held[name] = _Resident(conditions.labels["out"], self._stored(placed.job)["out"], out)

    def _owner(self, name: str) -> str:
        return self._origin.get(name, name)

    def _stored(self, job: Job) -> dict[str, TensorSpec]:
        """Empty where the memory agent keeps nothing from one job to the next."""
        stored = self._device.stored(job) if self._device else {}
        return {} if any(isinstance(it, Packed) for it in stored.values()) else stored


def _lie_alike(held: _Resident, spec: TensorSpec, values: NDArray[np.generic]) -> bool:
    """The bytes decide, since two shapes or layouts often give the same ones."""
    if held.spec.nbytes != spec.nbytes or not np.array_equal(byte_roles(held.spec), byte_roles(spec)):
        return False
    written, wanted = np.zeros((2, spec.nbytes), np.uint8)
    pack(held.values, held.spec, written)
    pack(values, spec, wanted)
    return bool(np.array_equal(written, wanted))
