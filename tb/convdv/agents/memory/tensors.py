"""A job's tensors in device memory. This is all that the host does with tensor data: place it and read it back."""

from collections.abc import Iterator

import numpy as np

from convdv_golden import Role, byte_roles, element_offset, pack, unpack

from ...core.cases import Arrays, Case
from ...core.device import MemoryMappedDevice
from ...core.errors import CheckError
from .address_space import AddressSpace


class Tensors:
    def __init__(self, case: Case, device: MemoryMappedDevice, memory: AddressSpace) -> None:
        """Lay the tensors out and fill in the inputs, but for those that an earlier job has left in memory."""
        job, conditions = case.job, case.conditions
        self._memory, self._specs = memory, device.stored(job)
        tables = device.tables(job)
        if clashes := sorted(tables.keys() & self._specs.keys()):
            raise CheckError(f"the adapter's table '{clashes[0]}' has the name of a tensor")
        sizes = {key: tensor.nbytes for key, tensor in (self._specs | dict(tables)).items()}
        if workspace := device.workspace(job):
            sizes["workspace"] = workspace
        self._labels = {key: key for key in sizes} | {"out": job.result.name} | dict(conditions.labels)

        memory.release(conditions.keep)
        memory.forbid_writes()
        fresh = [key for key in sizes if self._labels[key] not in memory.regions]
        memory.lay_out(
            {self._labels[key]: sizes[key] for key in fresh},
            conditions.seed,
            {self._labels[key]: conditions.addresses[key] for key in fresh if key in conditions.addresses},
            conditions.alignment,
        )
        self.addresses = {key: memory.address(self._labels[key]) for key in sizes}

        for name, values in case.inputs.items():
            if (key := "out" if name == "prior" else name) in fresh:
                pack(values, self._specs[key], self._bytes(key))
        for key, table in tables.items():
            self._bytes(key)[:] = np.frombuffer(table.tobytes(), np.uint8)
        self._roles = {key: byte_roles(self._specs[key]) for key in job.results}
        self._old = {key: self._bytes(key).copy() for key in job.results}

    def restore(self) -> None:
        """Make the results' memory as it was before the device ran, and open it to writes."""
        for key, roles in self._roles.items():
            self._bytes(key)[:] = self._old[key]
            self._memory.allow_writes(self._labels[key], roles != Role.HALO)
        if "workspace" in self.addresses:
            self._memory.allow_writes(self._labels["workspace"])

    def outputs(self) -> Arrays:
        return {key: unpack(self._bytes(key), self._specs[key]) for key in self._roles}

    def unwritten(self) -> Arrays:
        """For each result that lacks a write, the elements that lack one."""
        found = {}
        for key, roles in self._roles.items():
            missing = (self._memory.written_at(self._labels[key]) < 0) & (roles == Role.ELEMENT)
            if missing.any():
                found[key] = unpack(missing.view(np.uint8), self._specs[key]) != 0
        return found

    def spoilt_lanes(self) -> Iterator[tuple[int, int]]:
        """The address and write cycle of each byte of an unused lane that is neither as it was nor zero."""
        for key, roles in self._roles.items():
            now = self._bytes(key)
            for offset in np.flatnonzero((roles == Role.UNUSED_LANE) & (now != self._old[key]) & (now != 0)):
                yield self._written(key, int(offset))

    def locate(self, key: str, index: tuple[int, ...]) -> tuple[int, int]:
        return self._written(key, element_offset(self._specs[key], index))

    def _written(self, key: str, offset: int) -> tuple[int, int]:
        return self.addresses[key] + offset, int(self._memory.written_at(self._labels[key])[offset])

    def _bytes(self, key: str) -> np.ndarray[tuple[int, ...], np.dtype[np.uint8]]:
        return self._memory.view(self._labels[key])
