"""The keys of random jobs of any operation, from what its `Key`s say."""

from typing import Any

from convdv_golden import DType, Op

from ..core.limits import operation_of
from ..core.opt_in import opt_in_keys
from .add import draw_add
from .randomizer import Jobs, Keys, Randomizer


def op_jobs(op: str, **constraints: Any) -> Jobs:
    """Random jobs of a registered operation. Each of its own keys is chosen from that key's `usual` values."""
    return Jobs(_any, {"op": op} | constraints)


def _any(rand: Randomizer) -> Keys:
    op, dims = rand.key("op", Op.known()), rand.key("dims", [2])
    operation = operation_of(op)
    if operation is Op.ADD.operation and Op.ADD.is_built_in:
        return draw_add(rand)
    keys: Keys = {
        "op": op,
        "n": rand.key("n", [1, 1, 2, 3]),
        "c": rand.count("c"),
        "size": [rand.count("size") for _ in range(dims)],
        "dtype": rand.dtype("dtype", [it for it in DType.known() if it.is_operand and operation.takes(it)]),
    }
    for name, key in operation.keys.items():
        if name in (*keys, "seed", "compare", *opt_in_keys(Op(operation.name))) or (name, op) == (
            "out_dtype",
            Op.POOL_FWD,
        ):
            continue
        if name == "k":
            keys[name] = rand.count(name)
        elif key.usual or name in rand.constraints or (rand.limits or {}).get(name):
            keys[name] = [rand.key(name, key.usual) for _ in range(dims)] if key.per_axis else rand.key(name, key.usual)
    return keys
