"""What every named test has."""

import re
import zlib
from collections.abc import Sequence
from numbers import Integral
from typing import ClassVar

import numpy as np
from pyuvm import uvm_component

from convdv.config.sim_config import SimConfig
from convdv.core.cases import CaseSpec, Conditions
from convdv.core.chance import one_of
from convdv.core.timing import PERIODS, SIDES, BusTiming, random_timing, steady_pace
from convdv.uvm.env import BaseTest

# Shares of the jobs. The others have random stalls.
_STEADY_SHARE = 0.1
_PROMPT_SHARE = 0.25
_ALIGNMENTS = [4, 4, 4, 64]  # the alignments of a job's tensors, in bytes


class NamedTest(BaseTest):
    """Is a `uvm_test` that commands know by its class's name: `ConvFprop` is the test `conv_fprop`.

    Members that start with an underscore are for the rest of convdv, and no part of what users may rely on.
    """

    count: ClassVar[int]  # cases, unless the command says otherwise
    # Its share of `convdv mutate --cycles`; more for a test that aims at rare faults.
    mutant_shares: ClassVar[float] = 1
    _mutant_runs: ClassVar[int] = 1  # mutants meet up to so many runs' cases, as a nightly suite has several seeds
    _is_for_smoke: ClassVar[bool] = True  # or, without a plan, only nightly runs it

    def __init__(self, name: str = "", parent: uvm_component | None = None) -> None:
        """Make a UVM component, or without a name an object that only makes cases."""
        if name:
            super().__init__(name, parent)

    def __init_subclass__(cls) -> None:
        if not isinstance(cls.count, Integral):
            raise TypeError(f"the count of {cls.name()} must be a whole number, not {cls.count!r}")

    @classmethod
    def name(cls) -> str:
        """Return the name by which commands and plans know the test."""
        return re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()

    @classmethod
    def specs(cls, seed: int, count: int) -> Sequence[CaseSpec]:
        """Return `count` makers of cases. Each case follows from `seed` and its own number."""
        raise NotImplementedError

    @classmethod
    def _count_for(cls, sim_config: SimConfig) -> int:
        """Return how many cases a run has, unless the command or the plan says."""
        return cls.count

    @classmethod
    def _linked(cls) -> int:
        """Return how many cases in a row build on each other, and so belong in one simulator."""
        return 1

    def timing(self, rng: np.random.Generator) -> BusTiming:
        """Return the memory's behaviour, or the streams' stalls, during one job, drawn from `rng`."""
        roll = rng.random()
        if roll < _STEADY_SHARE:
            return steady_pace(one_of(SIDES, rng), one_of(PERIODS, rng), rng)
        return BusTiming() if roll < _STEADY_SHARE + _PROMPT_SHARE else random_timing(rng)

    def _rng_for(self, seed: int, *numbers: int) -> np.random.Generator:
        """Return the random numbers of one case, which no other case or test has."""
        return np.random.default_rng([seed, zlib.crc32(self.name().encode()), *numbers])

    def _conditions(self, rng: np.random.Generator) -> Conditions:
        """Return the random conditions of one job."""
        return Conditions(int(rng.integers(1 << 32)), self.timing(rng), alignment=one_of(_ALIGNMENTS, rng))


def is_users(test: type[NamedTest]) -> bool:
    """Return whether a test comes from an adapter or a plug-in, and not from convdv."""
    return not test.__module__.startswith("convdv.")
