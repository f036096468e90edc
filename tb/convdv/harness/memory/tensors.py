"""A job's tensors in device memory. This is all that the host does with tensor data: place it and read it back."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from convdv.core.cases import Arrays, Case, Conditions
from convdv.core.errors import CheckError, SetupError
from convdv.device.base import Device, memory_sizes, windows_of
from convdv.device.packing import Packed
from convdv.device.windows import Choices, Window, Windows, choices_for
from convdv_golden import Role

from .address_picker import SPACE
from .address_space import AddressSpace
from .formats import LayoutFormat, OwnFormat
from .reuse import reused_addresses

Reaches = Callable[[str], list[int]]  # for each port of a memory, how many bytes its addresses reach


class Tensors:
    def __init__(self, case: Case, device: Device, memory: AddressSpace, reaches: Reaches = lambda _: [SPACE]) -> None:
        """Lay the tensors out and fill in the inputs, but for those that an earlier job has left in memory."""
        job, conditions = case.job, case.conditions
        self._memory, stored, logical = memory, device.stored(job), job.inputs | job.results
        self._formats = {
            key: OwnFormat(key, it, logical[key]) if isinstance(it, Packed) else LayoutFormat(it)
            for key, it in stored.items()
            if key in logical
        }
        tables = device.tables(job)
        if clashes := sorted(tables.keys() & stored.keys()):
            raise CheckError(f"the adapter's table '{clashes[0]}' has the name of a tensor")
        sizes = memory_sizes(device, job, stored, tables)
        self._labels = {key: key for key in sizes} | {"out": job.result.name} | dict(conditions.labels)

        windows, reach = windows_of(device), min(reaches(""), default=0)
        if not windows and reach > SPACE:
            windows = Window(0, reach)
        choices = choices_for(windows or Window(0, SPACE), list(sizes))
        _check_reach(choices, reaches)

        # One job's result may lie in the wrong window for the next job's input, or in the wrong format.
        is_plain = not windows and not any(isinstance(it, Packed) for it in stored.values())
        memory.release(conditions.keep if is_plain and memory.can_be_kept else ())
        memory.can_be_kept = is_plain
        memory.forbid_writes()
        fresh = {key: size for key, size in sizes.items() if self._labels[key] not in memory.regions}
        self._lay_out(fresh, windows, conditions)
        self.addresses = {key: memory.address(self._labels[key]) for key in sizes}

        for name, values in case.inputs.items():
            if (key := "out" if name == "prior" else name) in fresh:
                self._formats[key].pack(values, self._bytes(key))
        for key, table in tables.items():
            self._bytes(key)[:] = np.frombuffer(table.tobytes(), np.uint8)
        self._roles = {key: self._formats[key].roles() for key in job.results if key in stored}
        self._old = {key: self._bytes(key).copy() for key in self._roles}

    def restore(self) -> None:
        """Make the results' memory as it was before the device ran, and open it to writes."""
        for key, roles in self._roles.items():
            self._bytes(key)[:] = self._old[key]
            self._memory.allow_writes(self._labels[key], roles != Role.HALO)
        if "workspace" in self.addresses:
            self._memory.allow_writes(self._labels["workspace"])

    def outputs(self) -> Arrays:
        return {key: self._formats[key].unpack(self._bytes(key)) for key in self._roles}

    def unwritten(self) -> Arrays:
        """For each result that lacks a write, the elements that lack one."""
        found = {}
        for key, roles in self._roles.items():
            missing = (self._memory.written_at(self._labels[key]) < 0) & (roles == Role.ELEMENT)
            if missing.any() and (elements := self._formats[key].elements_in(missing, self._bytes(key))).any():
                found[key] = elements
        return found

    def spoilt_lanes(self) -> Iterator[tuple[int, int]]:
        """The address and write cycle of each byte of an unused lane that is neither as it was nor zero."""
        for key, roles in self._roles.items():
            now = self._bytes(key)
            for offset in np.flatnonzero((roles == Role.UNUSED_LANE) & (now != self._old[key]) & (now != 0)):
                yield self._written(key, int(offset))

    def locate(self, key: str, index: tuple[int, ...]) -> tuple[int, int]:
        return self._written(key, self._formats[key].offset(index, self._bytes(key)))

    def _lay_out(self, sizes: Mapping[str, int], windows: Windows | None, conditions: Conditions) -> None:
        labelled = {self._labels[key]: size for key, size in sizes.items()}
        pinned = {self._labels[key]: conditions.addresses[key] for key in sizes if key in conditions.addresses}
        if conditions.reuses and not pinned and not self._memory.regions:
            seed, alignment = conditions.seed, conditions.alignment
            reused = reused_addresses(conditions.reuses, sizes, windows, seed, alignment, self._labels["out"])
            pinned = {self._labels[key]: address for key, address in reused.items()}
        if windows:
            choices = choices_for(windows, list(sizes))
            by_label = {self._labels[key]: it for key, it in choices.items()}
            self._memory.lay_out_in_windows(labelled, by_label, conditions.seed, pinned, conditions.alignment)
        else:
            self._memory.lay_out(labelled, conditions.seed, pinned, conditions.alignment)

    def _written(self, key: str, offset: int) -> tuple[int, int]:
        return self.addresses[key] + offset, int(self._memory.written_at(self._labels[key])[offset])

    def _bytes(self, key: str) -> np.ndarray[tuple[int, ...], np.dtype[np.uint8]]:
        return self._memory.view(self._labels[key])


def _check_reach(choices: Choices, reaches: Reaches) -> None:
    """Correct RTL would otherwise fail, whenever a tensor happens to lie where no port leads."""
    for key, windows in choices.items():
        memory, end = windows[0].memory, max(window.end for window in windows)
        if not (ports := reaches(memory)):
            raise SetupError(
                f'{key} lies in the memory "{memory}", and no port has that as its parameter Memory;'
                " the adapter's address_windows says where tensors lie"
            )
        if end > max(ports):
            raise SetupError(
                f"{key} may lie up to {end - 1:#x}, and no port of its memory reaches beyond {max(ports) - 1:#x};"
                f" give the adapter address_windows within Window(0, {max(ports):#x})"
            )
