"""Draws layers with the shapes, types and layouts that networks have, to judge the planner and the cycle model by."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random
from typing import Any

from convdv_golden import Job, make_job

Keys = dict[str, Any]

# A value that stands several times is drawn that much more often.
_CHANNELS = (8, 16, 20, 24, 32, 40, 48, 64, 72, 80, 96, 112, 128, 144, 160, 192, 240, 256, 320, 384, 512, 640, 960)
_SIZES = (4, 5, 7, 8, 10, 13, 14, 16, 19, 20, 26, 28, 32, 38, 56)
_BATCHES = (1, 1, 1, 2, 4, 8)
_TYPES = ("int8",) * 5 + ("bfloat16", "bfloat16", "float16", "float32", "e4m3")
_LAYOUTS = ("nhwc",) * 3 + ("nchw", "nchw_vect_c") * 2 + ("nc32hw32", "nc64hw64")
_DIRECTIONS = ("conv_fprop", "conv_fprop", "conv_dgrad", "conv_wgrad")
_RULES = ("double", "float")
_TOKENS = (1, 16, 49, 64, 77, 128, 197, 256)
_HEAD_WIDTHS = (32, 64, 64, 80, 128)
_WIDEST_POOL = 14


def _tensor(rand: Random) -> Keys:
    size = rand.choice(_SIZES)
    return {
        "n": rand.choice(_BATCHES),
        "c": rand.choice(_CHANNELS),
        "size": [size, size],
        "dtype": rand.choice(_TYPES),
        "layout": rand.choice(_LAYOUTS),
    }


def _conv(rand: Random, op: str, filters: Sequence[int] = (1, 1, 1, 3, 3, 3, 5)) -> Keys:
    keys = _tensor(rand)
    taps = rand.choice(filters)
    keys |= {"op": op, "k": rand.choice(_CHANNELS), "filter": taps, "pad": taps // 2}
    keys["stride"] = rand.choice((1, 1, 1, 2))
    if op != "conv_fprop":
        return keys | {"beta": int(rand.random() < 0.1)}
    keys["bias"] = rand.random() < 0.5
    if keys["dtype"] != "int8":
        return keys | {"out_dtype": keys["dtype"]}
    if rand.random() < 0.5:
        return keys | {"requant": rand.choice(_RULES), "per_channel": True, "bias": True}
    return keys | {"out_dtype": "int8", "alpha": 2**-10}


def _fprop(rand: Random) -> Keys:
    """Draw the keys of a forward convolution as networks have them."""
    keys = _conv(rand, "conv_fprop")
    kind = rand.random()
    if kind < 0.1:  # fully connected
        return keys | {"size": [1, 1], "filter": 1, "pad": 0, "stride": 1, "c": 4 * keys["c"]}
    if kind < 0.2:  # a network's first layer
        taps = rand.choice((3, 7))
        return keys | {
            "c": 3,
            "size": [4 * side for side in keys["size"]],
            "filter": taps,
            "pad": taps // 2,
            "stride": 2,
        }
    return keys


def _depthwise(rand: Random) -> Keys:
    keys = _conv(rand, rand.choice(_DIRECTIONS), (3, 3, 3, 5, 7))
    return keys | {"k": keys["c"], "groups": keys["c"]}


def _groups(rand: Random) -> Keys:
    groups = rand.choice((2, 4, 8, 32))
    channels = groups * rand.choice((4, 8, 16, 24))
    return _conv(rand, rand.choice(_DIRECTIONS), (1, 3, 3)) | {"c": channels, "k": channels, "groups": groups}


def _pool(rand: Random) -> Keys:
    """Draw the keys of a pooling layer as networks have them."""
    keys = _tensor(rand)
    keys["op"] = rand.choice(("pool_fwd", "pool_fwd", "pool_bwd"))
    keys["pool"] = rand.choice(("max", "avg"))
    global_window = (min(keys["size"][0], _WIDEST_POOL), _WIDEST_POOL, 0)
    taps, stride, pad = rand.choice(((2, 2, 0), (3, 2, 1), (3, 2, 0), (3, 1, 1), global_window))
    keys |= {"filter": taps, "stride": stride, "pad": pad}
    if keys["op"] == "pool_bwd":
        keys["dtype"] = keys["dtype"].replace("int8", "bfloat16")
    elif keys["pool"] == "max":
        keys["mask"] = rand.random() < 0.5
    elif keys["dtype"] == "int8":
        keys["rounding"] = rand.choice(("none", "half_away"))
    if keys["pool"] == "avg":
        keys["count_pad"] = rand.random() < 0.7
    return keys


def _add(rand: Random) -> Keys:
    keys = _tensor(rand) | {"op": "add"}
    if keys["dtype"] == "int8":
        keys["requant"] = rand.choice(_RULES)
    return keys


def _transpose(rand: Random) -> Keys:
    keys = _tensor(rand) | {"op": "transpose", "direction": rand.choice(("forward", "backward"))}
    del keys["layout"]
    return keys | {"vector": rand.choice(("c", "c", "c", "n")), "dtype": keys["dtype"].replace("float32", "int8")}


def _matmul(rand: Random) -> Keys:
    """Draw the keys of a projection, or of one of the two products of attention."""
    tokens = rand.choice(_TOKENS)
    keys = {"op": "matmul", "m": tokens, "batch": rand.choice(_BATCHES), "dtype": rand.choice(_TYPES)}
    head = rand.choice(_HEAD_WIDTHS)
    projection = {"k": rand.choice(_CHANNELS), "n": rand.choice(_CHANNELS), "shared_w": True, "bias": True}
    keys |= rand.choice((projection, {"k": head, "n": tokens}, {"k": tokens, "n": head}))
    keys |= {"x_transposed": rand.random() < 0.15, "w_transposed": rand.random() < 0.5}
    if keys["dtype"] != "int8":
        return keys | {"out_dtype": keys["dtype"]}
    return keys | {"requant": rand.choice(_RULES), "per_channel": "bias" in keys}


KINDS: dict[str, Callable[[Random], Keys]] = {
    "fprop": _fprop,
    "dgrad": partial(_conv, op="conv_dgrad"),
    "wgrad": partial(_conv, op="conv_wgrad"),
    "depthwise": _depthwise,
    "groups": _groups,
    "pooling": _pool,
    "add": _add,
    "transpose": _transpose,
    "matmul": _matmul,
}


def usual_layers(kind: str, rand: Random) -> Iterator[Job]:
    """Yield layers of one of the `KINDS`, without end."""
    while True:
        yield make_job(**KINDS[kind](rand))
