"""Keeps a device's own arrays legal while a case is minimised."""

from dataclasses import replace

import numpy as np

from convdv.core.cases import Case
from convdv_golden import Tensor, random_inputs


def with_legal_arrays(proposal: Case, original: Case) -> Case:
    """Return a proposal in which each array of the device's own that may no longer be legal is generated again."""
    job = proposal.job
    if not (job.own and job.additions):
        return proposal
    names = [spec.name for spec in job.own.inputs]
    illegal = [name for name in names if not _is_legal(name, job.additions.inputs[name], proposal, original)]
    if not illegal:
        return proposal
    fresh = random_inputs(job, np.random.default_rng(0))
    return replace(proposal, inputs={**proposal.inputs, **{name: fresh[name] for name in illegal}})


def _is_legal(name: str, tensor: Tensor, proposal: Case, original: Case) -> bool:
    """Return whether an array passes its `check`. Without one, an array with a `random` must be unchanged."""
    values = proposal.inputs[name]
    if tensor.check:
        return bool(np.all(tensor.check(proposal.job, values)))
    if not tensor.random:
        return True
    # Its values may depend on the options.
    before, after = original.job.own, proposal.job.own
    has_same_options = before is not None and after is not None and before.options == after.options
    return has_same_options and np.array_equal(values, original.inputs.get(name, ()))
