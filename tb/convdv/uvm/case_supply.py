"""Makes a request's cases inside the simulator."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

from convdv.config.channel import Awaited, Link
from convdv.core.cases import Case, CaseSpec, SequenceRun
from convdv.device.base import Device
from convdv.device.job_options import case_for

_MOST_AHEAD = 32  # cases
_MOST_BYTES_AHEAD = 4 << 20


def cases_of(link: Link, device: Device) -> Iterator[Case | SequenceRun]:
    """Yield each case in its turn, or the run of a sequence if only that can make it. Memory does not grow."""
    specs = link.request.cases
    ready = deque[Case | SequenceRun]()
    for index, spec in enumerate(specs):
        if ready:
            yield ready.popleft()
        elif not isinstance(spec, Awaited):
            case = _loaded(spec, device)
            # Never more than have run, since a run that fails mostly does so early.
            ready += _made_ahead(specs[index + 1 : index + 1 + min(index, _MOST_AHEAD)], device)
            yield case
        elif fetched := link.fetch(spec):
            yield _loaded(fetched, device)
        else:
            return


def _made_ahead(specs: Sequence[CaseSpec], device: Device) -> list[Case | SequenceRun]:
    """Return the first of these cases. Several in a row are made sooner, with that code in the processor's caches."""
    cases = []
    size = 0
    with suppress(Exception):  # it is raised again in that case's own turn
        for spec in specs:
            cases.append(case := _loaded(spec, device))
            size += sum(values.nbytes for values in case.inputs.values()) if isinstance(case, Case) else 0
            if size > _MOST_BYTES_AHEAD:
                break
    return cases


def _loaded(spec: CaseSpec, device: Device) -> Case | SequenceRun:
    if isinstance(spec, SequenceRun):
        return spec
    case = spec.load(device)
    if case.conditions.sequence:
        return SequenceRun(*case.conditions.sequence)
    # A job that the command has sent has lost the adapter's functions on the way.
    return case_for(device, case)
