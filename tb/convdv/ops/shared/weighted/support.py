"""The answers that operations share if their results are sums of weighted terms."""

from collections.abc import Iterator, Mapping

import numpy as np

from convdv.device.values import Values
from convdv.ops.shared.support import REQUANT_KEYS, StandardSupport, without
from convdv.stimulus.draws import Inputs
from convdv.stimulus.free_keys import FreeKeys
from convdv.stimulus.kinds import INTEGERS
from convdv.stimulus.operation import Keys
from convdv_golden import DType, Op

from .data import exact_data, fitted_data
from .float_edges import float_edge_inputs
from .integer_edges import integer_edge_data
from .terms import Terms, WeightedJobT

_ACC_BITS = range(2, 33)
_REQUANTISED_ACC_BITS = range(2, 65)


class WeightedSupport(StandardSupport[WeightedJobT]):
    """Answers for the types, the epilogue and the data of a convolution or a matrix product."""

    def terms(self, job: WeightedJobT) -> Terms:
        """Return which elements meet in the job's sums."""
        raise NotImplementedError

    def legal_options(self, op: Op, arithmetic: Keys) -> Mapping[str, Values]:
        return {
            **super().legal_options(op, arithmetic),
            "w_dtype": INTEGERS,
            "acc_bits": _REQUANTISED_ACC_BITS if arithmetic.get("requant") else _ACC_BITS,
        }

    def data(
        self, job: WeightedJobT, style: str, free: FreeKeys, rng: np.random.Generator
    ) -> tuple[WeightedJobT, Inputs]:
        return fitted_data(job, self.terms(job.plain), style, free, rng)

    def edge_data(self, job: WeightedJobT, free: FreeKeys, rng: np.random.Generator) -> tuple[WeightedJobT, Inputs]:
        terms = self.terms(job.plain)
        if job.dtype.is_float:
            return job, float_edge_inputs(job.plain, terms, rng)
        return integer_edge_data(job, terms, free, rng)

    def exact_data(
        self, job: WeightedJobT, accumulator: DType, free: FreeKeys, rng: np.random.Generator
    ) -> tuple[WeightedJobT, Inputs]:
        return exact_data(job, accumulator, free, rng)

    def fewer_options(self, keys: Keys) -> Iterator[Keys]:
        """Drop the requantisation or its fixed-point factor as a whole."""
        if "requant" in keys:
            yield without(keys, REQUANT_KEYS)
            yield without(keys, ("multiplier", "shift"))
