"""Says which elements meet in the sums of a job. That is all that its data needs to know of its operation."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from convdv.ops.shared.windows import Windows
from convdv.stimulus.draws import Array
from convdv_golden import TensorSpec, WeightedJob

WeightedJobT = TypeVar("WeightedJobT", bound=WeightedJob)


class Terms(NamedTuple):
    """Describes each sum as a window of a source, under a filter of weights."""

    source: TensorSpec
    weights: TensorSpec
    filter_axis: int  # the axis of the second operand that goes with the result's channels
    separate_windows: Callable[[np.random.Generator], Windows | None]  # draws sums that can each be set by itself
    channel_means: Callable[[Array], Array]  # from the weights to their mean for each channel of the result
