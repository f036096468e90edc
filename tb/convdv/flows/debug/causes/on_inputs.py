"""Proposes that the device computes with other inputs: a turned filter, other products, or another's parameters."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from convdv_golden import MatmulJob, TensorSpec

from .hypothesis import BIT_FAULTS, Array, Hypothesis, Kind, Sample, with_faulty_bit

_MOST_PLACES = 8  # along one axis of the filter, whose products may each be at fault
_MOST_TAPS = 25
_LANES = (2, 4, 8)
_LIKELY_DEPTHS = (8, 16, 32, 64)  # of a tile
_K_AXES = {"x": 2, "w": 1}  # of the operands of a matrix product
_AXIS_NAMES = {"c": "input channel", "k": "filter", "t": "filter plane", "r": "filter row", "s": "filter column"}

_Selection = Callable[[Array], Array]  # from the places along an axis, to whether each is chosen


def turned_filters(first: Sample) -> Iterator[Hypothesis]:
    """Yield filters that are flipped or transposed."""
    for spec in _filters(first):
        spatial = tuple(range(2, len(spec.shape)))
        changes: dict[str, Callable[[Array], Array]] = {
            "is flipped both ways": partial(np.flip, axis=spatial),
            "is flipped left to right": partial(np.flip, axis=-1),
            "is flipped top to bottom": partial(np.flip, axis=-2),
            "is transposed": lambda values: values.swapaxes(-1, -2).reshape(values.shape),
            "has its input channels in reverse order": partial(np.flip, axis=1),
            "has k and c exchanged": lambda values: values.swapaxes(0, 1).reshape(values.shape),
            "is read with its channels first, and stored with them last": _stored_channels_last,
        }
        for words, change in changes.items():
            yield _with_input("filter_order", f"the filter {words}", spec.name, change)


def turned_matrices(first: Sample) -> Iterator[Hypothesis]:
    """Yield operands of a matrix product that are read in the other order than they are stored in."""
    if not isinstance(first.job, MatmulJob):
        return
    kinds: dict[str, Kind] = {"w": "filter_order", "x": "terms"}
    for name, kind in kinds.items():
        yield Hypothesis(kind, f"{name}_transposed is ignored", partial(_read_as, name, False))
        yield Hypothesis(kind, f"{name} is always read as transposed", partial(_read_as, name, True))
        yield Hypothesis(kind, f"{name}_transposed has the opposite effect", partial(_read_as, name, None))
        yield _with_input(kind, f"{name} is in reverse order along k", name, partial(np.flip, axis=_K_AXES[name]))


def other_terms(first: Sample) -> Iterator[Hypothesis]:
    """Yield products that are missing, doubled or from another place."""
    groups = [(spec.name, *group) for spec in _filters(first) for group in _groups_of_products(spec)]
    if isinstance(first.job, MatmulJob):
        groups += [("w", *group) for group in _groups_along_k(first.job.k)]
    for weights, words, choose in groups:
        without = partial(_without_products, weights, choose)
        yield Hypothesis("terms", f"the products of {words} are missing", without)
        yield Hypothesis("terms", f"the products of {words} are doubled", partial(_doubled, without))
    for spec in first.job.operands:
        for axis, name in enumerate(spec.axes):
            for shift, place in ((1, "before"), (-1, "after")):
                text = f"{spec.name} is taken from the place {place} along {name}"
                yield _with_input("terms", text, spec.name, partial(np.roll, shift=shift, axis=axis))
            text = f"{spec.name} is always taken from {name} = 0"
            yield _with_input("terms", text, spec.name, partial(_first_everywhere, axis))


def other_parameters(first: Sample) -> Iterator[Hypothesis]:
    """Yield biases and scales that are another channel's."""
    for name, spec in first.job.inputs.items():
        if len(spec.shape) == 1:
            kind: Kind = "offset" if name == "bias" else "scale"
            yield _with_input(kind, f"each channel gets the first one's {name}", name, partial(_first_everywhere, 0))
            for shift, place in ((1, "before"), (-1, "after")):
                text = f"each channel gets the {name} of the one {place}"
                yield _with_input(kind, text, name, partial(np.roll, shift=shift))


def faulty_operand_bits(first: Sample) -> Iterator[Hypothesis]:
    """Yield each bit of each operand stuck or inverted."""
    for spec in first.job.operands:
        for bit in range(spec.dtype.number_format.bits):
            for fault in BIT_FAULTS:
                change = partial(with_faulty_bit, dtype=spec.dtype, bit=bit, fault=fault)
                yield _with_input("bit", f"bit {bit} of {spec.name} is {fault}", spec.name, change)


def _filters(sample: Sample) -> list[TensorSpec]:
    return [spec for spec in sample.job.operands if spec.is_filter]


def _with_input(kind: Kind, text: str, name: str, change: Callable[[Array], Array]) -> Hypothesis:
    return Hypothesis(kind, text, lambda sample: sample.reference({name: change(sample.inputs[name])}))


def _stored_channels_last(values: Array) -> Array:
    return np.moveaxis(values, 1, -1).reshape(values.shape)


def _first_everywhere(axis: int, values: Array) -> Array:
    return np.broadcast_to(np.take(values, [0], axis), values.shape)


def _groups_of_products(spec: TensorSpec) -> Iterator[tuple[str, dict[int, _Selection]]]:
    """Yield groups of a filter's weights, each in words and as a selection along some of its axes."""
    channel = 1
    for axis in range(channel, len(spec.shape)):
        name = _AXIS_NAMES[spec.axes[axis]]
        for place in range(min(spec.shape[axis], _MOST_PLACES)):
            yield f"{name} {place}", {axis: partial(np.equal, place)}
        yield f"the last {name}", {axis: _is_last}
    for start in range(1, _MOST_PLACES + 1):
        yield f"the input channels from {start} on", {channel: partial(np.less_equal, start)}
    for lanes in _LANES:
        for lane in range(lanes):
            yield f"the input channels with c % {lanes} = {lane}", {channel: partial(_is_lane, lanes, lane)}

    taps = list(np.ndindex(spec.shape[channel + 1 :]))[:_MOST_TAPS]
    for tap in taps:
        selection: dict[int, _Selection] = {axis: partial(np.equal, place) for axis, place in enumerate(tap, start=2)}
        words = ", ".join(f"{name} = {place}" for name, place in zip(spec.axes[2:], tap, strict=True))
        yield f"the tap at {words}", selection
        for place in range(min(spec.shape[channel], _MOST_PLACES)):
            yield f"the tap at {words} in input channel {place}", selection | {channel: partial(np.equal, place)}
    yield "the last tap of the last input channel", dict.fromkeys(range(channel, len(spec.shape)), _is_last)


def _groups_along_k(length: int) -> Iterator[tuple[str, dict[int, _Selection]]]:
    """Yield groups of the rows of a matrix product's w, as `_groups_of_products` does."""
    axis = _K_AXES["w"]
    for place in range(min(length, _MOST_PLACES)):
        yield f"k = {place}", {axis: partial(np.equal, place)}
    yield "the last k", {axis: _is_last}
    for start in (*range(1, _MOST_PLACES), *_LIKELY_DEPTHS):
        yield f"k >= {start}", {axis: partial(np.less_equal, start)}
    for lanes in (*_LANES[:-1], *_LIKELY_DEPTHS):
        yield f"the k after the last whole group of {lanes}", {axis: partial(_is_in_the_tail, lanes)}
    for lanes in _LANES:
        for lane in range(lanes):
            yield f"k % {lanes} = {lane}", {axis: partial(_is_lane, lanes, lane)}


def _read_as(name: str, as_transposed: bool | None, sample: Sample) -> Array:
    """Return the result of a device that reads an operand in one order, or with None always in the wrong one."""
    is_transposed = sample.job.get(f"{name}_transposed", False)
    if as_transposed == is_transposed:
        return sample.expected
    values = sample.inputs[name]
    swapped = values.swapaxes(1, 2)
    misread = swapped.reshape(values.shape) if is_transposed else values.reshape(swapped.shape).swapaxes(1, 2)
    return sample.reference({name: misread})


def _is_in_the_tail(lanes: int, places: Array) -> Array:
    return np.asarray(places >= len(places) // lanes * lanes)


def _is_last(places: Array) -> Array:
    return np.asarray(places == places[-1])


def _is_lane(lanes: int, lane: int, places: Array) -> Array:
    return np.asarray(places % lanes == lane)


def _without_products(name: str, choose: dict[int, _Selection], sample: Sample) -> Array:
    weights = sample.inputs[name].copy()
    places = [np.arange(size) for size in weights.shape]
    for axis, selection in choose.items():
        places[axis] = places[axis][selection(places[axis])]
    weights[np.ix_(*places)] = sample.job.get("w_zero", 0)
    return sample.reference({name: weights})


def _doubled(without: Callable[[Sample], Array], sample: Sample) -> Array:
    """Return the result with some products added again. That is exact only where it is a plain sum."""
    wide = np.float64 if sample.spec.dtype.is_float else np.int64
    return 2 * sample.expected.astype(wide) - without(sample)
