"""Random sets of limits, and a blind search for their jobs that shares nothing with the generator."""

from contextlib import suppress

from convdv.device.base import refusal_of
from convdv_golden import JobError, Op, make_job

PER_AXIS = ("size", "filter", "stride", "dilation", "pad", "pad_end", "halo_in")
SIZE_KEYS = ("n", "c", "k", "groups", "split_k", *PER_AXIS)
LAYOUTS = ["nchw", "nhwc", "nchw_vect_c", "nc32hw32"]
FLAG = [False, True]
CONV_OPTIONS = {
    "stride": [[1, 2], range(1, 5), range(1, 20), [2]],
    "pad": [[0, 1], range(4), range(12), [1]],
    "pad_end": [[0, 1], range(-2, 4)],
    "dilation": [[1, 2], range(1, 9)],
    "groups": [[1, 2, 4], range(1, 65)],
    "layout": [LAYOUTS[:2], LAYOUTS],
    "out_layout": [LAYOUTS[:3]],
    "mode": [["cross", "conv"]],
    "bias": [FLAG, [True]],
    "relu": [FLAG],
    "beta": [[0, 1]],
    "dims": [[2, 3]],
}
POOL_OPTIONS = {key: CONV_OPTIONS[key] for key in ("pad", "dilation", "layout")}
POOL_OPTIONS |= {"count_pad": [FLAG], "ceil_mode": [FLAG], "mask": [FLAG, [False]], "halo_in": [range(3)]}
QUANTISED = {"requant": ["half_up", "float", "floor"], "per_channel": FLAG, "x_zero": [0, 3], "shift": [4, 9]}


def _counts(rng, most):
    step = rng.choice([4, 8, 16])
    fixed = rng.choice([1, 3, 8, 20])
    whole = range(rng.choice([1, 1, 1, 3]), rng.choice([9, 40, 65, most]))
    return rng.choice([whole, whole, whole, range(step, 10 * step, step), [fixed], [3, 16, 24]])


def random_limit(rng, op):
    """One dict, which may well contradict itself."""
    limit = {"op": [op], "dtype": rng.choice([["int8"], ["int8"], ["uint8", "int16"], ["int8", "bfloat16"]])}
    limit |= {"n": rng.choice([[1], range(1, 5), range(1, 20)]), "c": _counts(rng, 600), "size": _counts(rng, 300)}
    if op == "pool_fwd":
        limit |= {"pool": rng.choice([["max"], ["avg"], ["max", "avg"]]), "stride": rng.choice(CONV_OPTIONS["stride"])}
    if op != "transpose":
        limit["filter"] = rng.choice([[3], [1, 3], [2], [1, 3, 5, 7], range(1, 12)])
    if op.startswith("conv"):
        limit["k"] = _counts(rng, 300)
    options = CONV_OPTIONS if op.startswith("conv") else POOL_OPTIONS if op == "pool_fwd" else {}
    limit |= {key: rng.choice(values) for key, values in options.items() if rng.random() < 0.4}
    if op == "conv_fprop" and rng.random() < 0.3:
        limit |= QUANTISED
    if "dims" not in limit and rng.random() < 0.3:
        limit["size"] = (limit["size"], _counts(rng, 300))
    return limit


def random_limits(rng):
    ops = ["conv_fprop", "conv_fprop", "conv_fprop", "conv_dgrad", "conv_wgrad", "pool_fwd", "pool_fwd", "transpose"]
    return [random_limit(rng, op) for op in rng.choices(ops, k=rng.choice([1, 1, 2]))]


def values_on(limit, key, axis):
    return limit[key][axis] if isinstance(limit[key], tuple) else limit[key]


def blind_job(device, limit, rng, pin=None):
    """A random job of one dict, or None. `pin` is a key, its axis and its value."""

    def draw(key, axis=0):
        values = values_on(limit, key, axis)
        return rng.choice(values[: rng.choice([1, 4, 16])] if key in SIZE_KEYS else values)

    dims = draw("dims") if "dims" in limit else 2
    keys = {}
    for key in (key for key in limit if key in Op(limit["op"][0]).operation.keys and key != "shift"):
        keys[key] = [draw(key, axis) for axis in range(-dims, 0)] if key in PER_AXIS else draw(key)
    if pin and pin[0] in PER_AXIS:
        keys[pin[0]][pin[1]] = pin[2]
    elif pin:
        keys[pin[0]] = pin[2]
    if keys.get("requant"):
        keys |= {} if keys["per_channel"] or keys["requant"] == "float" else {"shift": draw("shift")}
        keys.pop("beta", None)
    with suppress(JobError):
        job = make_job(**keys)
        return None if refusal_of(device, job) else job
    return None
