"""What every named test has."""

import re
import zlib
from collections.abc import Sequence
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from convdv.config.sim_config import SimConfig
from convdv.core.cases import CaseSpec, Conditions
from convdv.core.timing import PERIODS, SIDES, BusTiming, random_timing, steady_pace
from convdv.uvm.env import BaseTest

_STEADY_SHARE, _PROMPT_SHARE = 0.1, 0.25  # of the jobs; the others have random stalls


class NamedTest(BaseTest):
    """A `uvm_test` that commands know by its class's name: `ConvFprop` is the test `conv_fprop`."""

    count: ClassVar[int]  # cases, unless the command says otherwise
    mutant_shares: ClassVar[float] = 1  # of `convdv mutate --cycles`; more for a test that aims at rare faults
    _is_for_smoke: ClassVar[bool] = True  # or, without a plan, only nightly runs it

    def __init__(self, name: str = "", parent: Any = None) -> None:
        """Without a name it is no component, and only makes cases."""
        if name:
            super().__init__(name, parent)

    def __init_subclass__(cls) -> None:
        if not isinstance(cls.count, Integral):
            raise TypeError(f"the count of {cls.name()} must be a whole number, not {cls.count!r}")

    @classmethod
    def name(cls) -> str:
        return re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()

    @classmethod
    def specs(cls, seed: int, count: int) -> Sequence[CaseSpec]:
        """Each follows from the seed and its own number."""
        raise NotImplementedError

    @classmethod
    def _count_for(cls, sim_config: SimConfig) -> int:
        """Unless the command or the plan gives one."""
        return cls.count

    @classmethod
    def _linked(cls) -> int:
        """So many cases in a row build on each other, and belong in one simulator."""
        return 1

    def timing(self, rng: np.random.Generator) -> BusTiming:
        """The memory's behaviour, or the streams' stalls, during one job."""
        roll = rng.random()
        if roll < _STEADY_SHARE:
            return steady_pace(SIDES[rng.integers(len(SIDES))], int(rng.choice(PERIODS)), rng)
        return BusTiming() if roll < _STEADY_SHARE + _PROMPT_SHARE else random_timing(rng)

    def _stream(self, seed: int, number: int) -> np.random.Generator:
        return np.random.default_rng([seed, zlib.crc32(self.name().encode()), number])

    def _conditions(self, rng: np.random.Generator) -> Conditions:
        return Conditions(int(rng.integers(1 << 32)), self.timing(rng), alignment=int(rng.choice([4, 4, 4, 64])))


def is_users(test: type[NamedTest]) -> bool:
    return not test.__module__.startswith("convdv.")
