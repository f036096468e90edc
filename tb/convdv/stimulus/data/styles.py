"""The styles of data, by name."""

from collections.abc import Sequence

import numpy as np

from convdv_golden import DATA_STYLES, Job, JobError, did_you_mean, random_inputs

from ...core.cases import Arrays
from ...core.device import Device, limits_of
from ...core.limits import limit_for
from .edges import edge_data
from .fitted import FULL_SCALE, fitted_data
from .freedom import Freedom
from .scale_fit import Array

EDGES = "edges"
STYLES = (*DATA_STYLES, FULL_SCALE, EDGES)


def with_data(
    job: Job, rng: np.random.Generator, style: str, device: Device, fixed: Sequence[str] = ()
) -> tuple[Job, Arrays]:
    """Return the job with scales that suit its data, and its inputs. The keys in `fixed` stay as they are."""
    if style not in STYLES:
        raise JobError(f"style: must be one of {', '.join(STYLES)}, not {style!r}{did_you_mean(style, STYLES)}")
    freedom = Freedom(device, limit_for(limits_of(device), job) or {}, fixed)
    return edge_data(job, rng, freedom) if style == EDGES else fitted_data(job, rng, style, freedom)


def inputs_for(job: Job, rng: np.random.Generator, device: Device) -> dict[str, Array]:
    """Return normal inputs for a job that is settled, with each channel's scale within the device's limits."""
    return dict(with_data(job, rng, "normal", device)[1]) if job.per_channel else random_inputs(job, rng)
