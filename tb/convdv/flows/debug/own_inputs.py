"""Keeps a device's own arrays legal while a case is minimised."""

from dataclasses import replace

import numpy as np

from convdv.core.cases import Case
from convdv_golden import additions_in_use, random_inputs


def with_legal_arrays(proposal: Case, original: Case) -> Case:
    """An array with a `random` of its own is generated again, unless it is unchanged or passes its `check`."""
    job, additions = proposal.job, additions_in_use()
    if not (job.own and additions):
        return proposal
    illegal = []
    for spec in job.own.inputs:
        tensor, values = additions.inputs[spec.name], proposal.inputs[spec.name]
        if tensor.check:
            is_legal = bool(np.all(tensor.check(job, values)))
        else:  # its values may depend on the options
            same = original.job.own is not None and original.job.own.options == job.own.options
            is_legal = not tensor.random or (same and np.array_equal(values, original.inputs.get(spec.name, ())))
        if not is_legal:
            illegal.append(spec.name)
    fresh = random_inputs(job, np.random.default_rng(0)) if illegal else {}
    return replace(proposal, inputs={**proposal.inputs, **{name: fresh[name] for name in illegal}})
