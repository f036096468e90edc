"""Draws the layers that real networks have. Devices have fast paths for them, which corner cases seldom take."""

from functools import cache, lru_cache
from random import Random

from convdv.device.limits import meets
from convdv.device.values import Constraints
from convdv_golden import Job, Layout, Op

from .kinds import EXTENT_END
from .operation import support_of
from .shapes import shaped_part
from .space import REMEMBERED_SPACES, Space

_COMMONEST = ("3x3", "3x3", "1x1", "depthwise_3x3", "2x2_stride_2")  # these come more often than the others
# The share of the layers, which take the first way to be that layer, since it is the most usual.
_FIRST_FORM_SHARE = 0.4
_ROUND_CHANNELS_SHARE = 0.8
_CHANNEL_MULTIPLES = [8, 8, 16]
_ONE_LAYOUT_SHARE = 0.8
_NO_EPILOGUE_SHARE = 0.3
_NO_EPILOGUE = (("alpha", 1), ("beta", 0), ("bias", False), ("relu", False))


def layer_names(job: Job) -> list[str]:
    """Return the names of the usual layers that a job is."""
    layers = support_of(job.op).layers
    return [name for name, forms in layers.items() if any(meets(job, form) for form in forms)]


@lru_cache(maxsize=REMEMBERED_SPACES)
def forms_within(space: Space, name: str) -> list[Space]:
    """Return the parts of a space in which every job is this layer."""
    forms = support_of(space.op).layers.get(name, ())
    return [part for form in forms if (part := shaped_part(space, form))]


@cache
def _weighted_names(op: Op) -> list[str]:
    layers = support_of(op).layers
    return [*layers, *(name for name in _COMMONEST if name in layers)]


def as_a_layer(space: Space, rng: Random) -> Space | None:
    """Return a part of the space that is one of the usual layers, or None if it holds none."""
    names = _weighted_names(space.op)
    for name in rng.sample(names, len(names)):
        if forms := forms_within(space, name):
            form = forms[0] if rng.random() < _FIRST_FORM_SHARE else rng.choice(forms)
            return as_in_a_network(form, rng)
    return None


def as_in_a_network(space: Space, rng: Random) -> Space:
    """Narrow the keys besides the window to those of real layers, as far as the space allows."""
    space = _preferring(_preferring(space, {"mode": ["cross"]}), {"split_k": [1]})
    if rng.random() < _ROUND_CHANNELS_SHARE:
        multiple = rng.choice(_CHANNEL_MULTIPLES)
        for key in ("c", "k"):
            space = _preferring(space, {key: range(multiple, EXTENT_END, multiple)})
    if rng.random() < _ONE_LAYOUT_SHARE:
        layouts = [rng.choice(list(Layout))]
        space = _preferring(space, dict.fromkeys(("layout", "filter_layout", "out_layout"), layouts))
    if rng.random() < _NO_EPILOGUE_SHARE:
        for key, value in _NO_EPILOGUE:
            space = _preferring(space, {key: [value]})
    return space


def _preferring(space: Space, constraints: Constraints) -> Space:
    """Return the part that meets the constraints and whose sizes fit together, or else the whole."""
    return shaped_part(space, constraints) or space
