"""A job's tensors in device memory. This is all that the host does with tensor data: place it and read it back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from convdv.core.cases import Arrays, Case, Conditions
from convdv.core.errors import CheckError, SetupError
from convdv.device.base import Device, memory_sizes, windows_of
from convdv.device.packing import Packed
from convdv.device.windows import Choices, Window, Windows, choices_for
from convdv_golden import Role, TensorSpec

from .address_picker import SPACE
from .address_space import AddressSpace
from .formats import LayoutFormat, OwnFormat
from .reuse import reused_addresses

Reaches = Callable[[str], list[int]]  # for each port of a memory, how many bytes its addresses reach


class Tensors:
    """One job's buffers in device memory. Making it lays them out and fills in the inputs.

    An input that an earlier job has left in memory under the same label stays as it is. `place` is the job's number
    among several that overlap, whose tensors stay too.
    """

    def __init__(
        self,
        case: Case,
        device: Device,
        memory: AddressSpace,
        reaches: Reaches = lambda _: [SPACE],
        place: int | None = None,
    ) -> None:
        job, conditions = case.job, case.conditions
        stored, tables = device.stored(job), device.tables(job)
        if clashes := sorted(tables.keys() & stored.keys()):
            raise CheckError(f"the adapter's table '{clashes[0]}' has the name of a tensor")
        sizes = memory_sizes(device, job, stored, tables)
        self._memory = memory
        self._formats = _formats(stored, job.inputs | job.results)
        self._labels = {key: key for key in sizes} | {"out": job.result.name} | dict(conditions.labels)

        windows = windows_within_reach(device, list(sizes), reaches)
        if place:
            self._labels = {key: f"{label} of job {place}" for key, label in self._labels.items()}
            conditions = replace(conditions, addresses={}, reuses=None)
        else:
            # One job's result may lie in the wrong window for the next job's input, or in the wrong format.
            can_be_kept = not windows and not any(isinstance(form, Packed) for form in stored.values())
            memory.release(conditions.keep if can_be_kept and memory.can_be_kept else ())
            memory.can_be_kept = can_be_kept
            memory.forbid_writes()
        fresh = {key: size for key, size in sizes.items() if self._labels[key] not in memory.regions}
        self._lay_out(fresh, windows, conditions)
        self.addresses = {key: memory.address(self._labels[key]) for key in sizes}

        for name, values in case.inputs.items():
            key = "out" if name == "prior" else name
            if key in fresh:
                self._formats[key].pack(values, self._bytes(key))
            if key in sizes and key not in job.results and "input_writes" not in device.skip_checks:
                memory.protect(self._labels[key])
        for key, table in tables.items():
            self._bytes(key)[:] = np.frombuffer(table.tobytes(), np.uint8)
        self._roles = {key: self._formats[key].roles() for key in job.results if key in stored}
        self._old = {key: self._bytes(key).copy() for key in self._roles}

    def restore(self) -> None:
        """Make the results' memory as it was before the device ran, and open it to writes."""
        for key, roles in self._roles.items():
            self._bytes(key)[:] = self._old[key]
            self._memory.allow_writes(self._labels[key], roles != Role.HALO.value)
        if "workspace" in self.addresses:
            self._memory.allow_writes(self._labels["workspace"])

    def withdraw(self) -> None:
        """Put the tensors out of the device's reach, since other jobs go on. They can still be checked."""
        self._memory = self._memory.take_out(map(self._labels.__getitem__, self.addresses), "which has ended")

    def bytes_from_host(self) -> int:
        """Return how many bytes of the results the driver wrote, and not the device."""
        return sum(self._memory.bytes_from_host(self._labels[key]) for key in self._roles)

    def outputs(self) -> Arrays:
        """Return the results that lie in memory, in logical order."""
        return {key: self._formats[key].unpack(self._bytes(key)) for key in self._roles}

    def unwritten(self) -> Arrays:
        """Return the elements that were never written, for each result that has any."""
        found = {}
        for key, roles in self._roles.items():
            missing = self._memory.never_written(self._labels[key]) & (roles == Role.ELEMENT.value)
            if missing.any() and (elements := self._formats[key].elements_in(missing, self._bytes(key))).any():
                found[key] = elements
        return found

    def spoilt_lanes(self) -> Iterator[tuple[int, int]]:
        """Yield the address and write cycle of each byte of an unused lane that is neither as it was nor zero."""
        for key, roles in self._roles.items():
            now = self._bytes(key)
            for offset in np.flatnonzero((roles == Role.UNUSED_LANE.value) & (now != self._old[key]) & (now != 0)):
                yield self._written(key, int(offset))

    def locate(self, key: str, index: tuple[int, ...]) -> tuple[int, int]:
        """Return the address of a result's element, and the cycle in which it was written."""
        return self._written(key, self._formats[key].offset(index, self._bytes(key)))

    def _lay_out(self, sizes: Mapping[str, int], windows: Windows | None, conditions: Conditions) -> None:
        labelled = {self._labels[key]: size for key, size in sizes.items()}
        pinned = {self._labels[key]: conditions.addresses[key] for key in sizes if key in conditions.addresses}
        is_empty = all(region.is_buffer for region in self._memory.regions.values())
        if conditions.reuses and not pinned and is_empty:
            seed, alignment = conditions.seed, conditions.alignment
            reused = reused_addresses(conditions.reuses, sizes, windows, seed, alignment, self._labels["out"])
            pinned = {self._labels[key]: address for key, address in reused.items()}
        if windows:
            choices = choices_for(windows, list(sizes))
            by_label = {self._labels[key]: own for key, own in choices.items()}
            self._memory.lay_out_in_windows(labelled, by_label, conditions.seed, pinned, conditions.alignment)
        else:
            is_free = self._memory.is_free_of_buffers
            pinned = {label: address for label, address in pinned.items() if is_free(address, labelled[label])}
            self._memory.lay_out(labelled, conditions.seed, pinned, conditions.alignment)

    def _written(self, key: str, offset: int) -> tuple[int, int]:
        return self.addresses[key] + offset, int(self._memory.written_at(self._labels[key])[offset])

    def _bytes(self, key: str) -> np.ndarray[tuple[int, ...], np.dtype[np.uint8]]:
        return self._memory.view(self._labels[key])


def windows_within_reach(device: Device, names: Sequence[str], reaches: Reaches) -> Windows | None:
    """Return where tensors or buffers of these names may lie, or None for anywhere in 32 bits."""
    windows = windows_of(device)
    reach = min(reaches(""), default=0)
    if not windows and reach > SPACE:
        windows = Window(0, reach)
    _check_reach(choices_for(windows or Window(0, SPACE), names), reaches)
    return windows


def _formats(
    stored: Mapping[str, TensorSpec | Packed], specs: Mapping[str, TensorSpec]
) -> dict[str, LayoutFormat | OwnFormat]:
    return {
        key: OwnFormat(key, form, specs[key]) if isinstance(form, Packed) else LayoutFormat(form)
        for key, form in stored.items()
        if key in specs
    }


def _check_reach(choices: Choices, reaches: Reaches) -> None:
    """Raise SetupError if a tensor may lie where no port leads. Correct RTL would otherwise fail at times."""
    for key, windows in choices.items():
        memory = windows[0].memory
        end = max(window.end for window in windows)
        if not (ports := reaches(memory)):
            raise SetupError(
                f'{key} lies in the memory "{memory}", and no port leads to one of that name;'
                " the adapter's address_windows says where tensors lie"
            )
        if end > max(ports):
            raise SetupError(
                f"{key} may lie up to {end - 1:#x}, and no port of its memory reaches beyond {max(ports) - 1:#x};"
                f" give the adapter address_windows within Window(0, {max(ports):#x})"
            )
