"""The keys of random transposes."""

from typing import Any

from convdv_golden import DType, Op

from .randomizer import Jobs, Keys, Randomizer
from .shared import FLOATS, scales


def transpose_jobs(**constraints: Any) -> Jobs:
    """Random runs of the transposer. The keys are as for `conv_jobs`."""
    return Jobs(_transpose, {"op": Op.TRANSPOSE} | constraints)


def _transpose(rand: Randomizer) -> Keys:
    dtype = rand.dtype("dtype", [DType.INT8, DType.INT8, *filter(Op.TRANSPOSE.operation.takes, FLOATS)])
    blends = rand.chance(0.5) or "alpha" in rand.constraints or "beta" in rand.constraints
    return {
        "op": rand.key("op", Op.known()),
        "n": rand.key("n", [1, 1, 2, 3, 4, 5, 8, 9]),
        "c": rand.count("c"),
        "size": [rand.count("size"), rand.count("size")],
        "dtype": dtype,
        "vector": rand.key("vector", ["c", "n"]),
        "direction": rand.key("direction", ["forward", "backward"]),
        **(scales(rand, dtype, narrows=False) if blends else {}),
    }
