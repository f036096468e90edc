"""Makes jobs of a draft: the command line overrides what the source says, and defaults fill the rest."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from convdv.core.errors import note
from convdv.device.base import Device, limits_of
from convdv.device.limits import listed
from convdv.device.values import allows
from convdv_golden import DType, Job, JobError, Layout, Op, make_job

from .arguments import operation_name
from .problem import ACTIVATION, FILTER, OUTPUT, ROLES, Direction, Draft, JobKeys, Problem, Refused, Settings

_Value = TypeVar("_Value")

_PREFERRED_LAYOUT = Layout.NCHW_VECT_C
_RESULT_ROLE = {"fprop": OUTPUT, "dgrad": ACTIVATION, "wgrad": FILTER}

# A transposed convolution runs as its mirror image, in which input and output change places.
_MIRRORED_DIRECTION: dict[Direction, Direction] = {"fprop": "dgrad", "dgrad": "fprop", "wgrad": "wgrad"}
_MIRRORED_ROLE = {ACTIVATION: OUTPUT, OUTPUT: ACTIVATION, FILTER: FILTER}

_PRODUCT_DEVIATION = 256**2 / 12  # the standard deviation of a product of two random int8
_RESULT_DEVIATION = 32  # the one that int8 results should have


class Overrides(NamedTuple):
    """Holds what the command line says of every problem."""

    choices: Sequence[Settings] = (Settings(),)  # a problem is run once with each
    operation: str | None = None  # problems of any other are refused
    batch: int | None = None
    default_layout: Layout = _PREFERRED_LAYOUT


def default_layout(device: Device) -> Layout:
    """Return the layout of a problem that names none: VECT_C if the device takes that, or else the device's first."""
    limits = limits_of(device)
    if any("layout" in limit and allows(limit["layout"], "layout", _PREFERRED_LAYOUT) for limit in limits):
        return _PREFERRED_LAYOUT
    layouts = listed(limits[0], "layout") if limits else ()
    return Layout(next(iter(layouts), Layout.NCHW))


def resolve(draft: Draft, overrides: Overrides) -> Iterator[Problem | Refused]:
    """Yield a problem for each choice of settings and each direction."""
    if overrides.batch is not None:
        batch_key = "batch" if draft.family == "gemm" else "n"
        draft = replace(draft, shape={**draft.shape, batch_key: overrides.batch})
    for choice in overrides.choices:
        chosen = replace(draft, settings=choice.over(draft.settings))
        if choice.layouts:  # layouts from the command line are taken as they are
            chosen = replace(chosen, converts_dy=False)
        directions = chosen.settings.directions or ("fprop",)
        for direction in directions:
            try:
                _check_operation(draft, overrides.operation)
                job = _job(chosen, direction, overrides.default_layout)
            except JobError as error:
                cause = f"{direction}: {error}" if len(directions) > 1 else str(error)
                yield Refused(draft.name, draft.origin, cause)
            else:
                yield Problem(draft.name, draft.origin, job, draft.repeats)


def _check_operation(draft: Draft, wanted: str | None) -> None:
    found = operation_name(draft.family, len(draft.shape.get("size", ())))
    if wanted not in (None, found):
        raise JobError(f"is a {found} problem, and --operation is {wanted}")


def _job(draft: Draft, direction: Direction, layout: Layout) -> Job:
    if draft.family == "conv":
        return _conv_job(draft, direction, layout)
    if draft.family == "gemm":
        return _gemm_job(draft, direction)
    if draft.family == "pool":
        keys = _pool_keys(draft.settings, direction, layout)
    else:
        keys = _transpose_keys(draft.settings, direction)
    return make_job(**{**keys, **draft.shape, **draft.settings.keys})


def _conv_job(draft: Draft, direction: Direction, layout: Layout) -> Job:
    """Return the job for one direction of a convolution in a list."""
    types = draft.settings.types
    layouts = draft.settings.layouts
    keys = {**draft.shape, **draft.settings.keys}
    if direction != "fprop":  # a layer's bias is no part of its gradients
        keys.pop("bias", None)
    if draft.transposed:
        direction = _MIRRORED_DIRECTION[direction]
        types = _mirrored(types)
        layouts = _mirrored(layouts)
    if direction == "wgrad" and draft.converts_dy and layouts[ACTIVATION] is not layouts[OUTPUT]:
        note("a wgrad whose x and dy have different layouts runs with both in the layout of x")
        layouts = {**layouts, OUTPUT: layouts[ACTIVATION]}

    keys["op"] = f"conv_{direction}"
    keys |= _type_keys(types, direction)
    keys |= _layout_keys(layouts, direction, layout)
    if draft.requantised and direction == "fprop" and keys["dtype"] is DType.INT8:
        keys.setdefault("out_dtype", DType.INT8)
    return _scaled_job(keys)


def _gemm_job(draft: Draft, direction: Direction) -> Job:
    """Return the job of a matrix product."""
    settings = draft.settings
    if direction != "fprop":
        raise JobError(f"a gemm has no {direction}")
    if settings.layouts:
        raise JobError("a gemm's layouts are row and column, as in --A=s8:row --B=s8:column")
    keys = {"op": Op.MATMUL, **draft.shape, **settings.keys, **_type_keys(settings.types, direction)}
    keys.pop("split_k_mode", None)
    if keys.pop("split_k", 1) != 1:
        raise JobError("split_k_slices: a gemm is not split")
    if settings.stores_columns:
        if keys.get("bias") or keys.get("shared_w"):
            raise JobError("a gemm with a bias or a shared w must store its result by rows")
        note("a gemm whose result is stored by columns runs as its transpose, with A and B exchanged")
        keys |= {
            "m": keys["n"],
            "n": keys["m"],
            "x_transposed": not keys.get("w_transposed"),
            "w_transposed": not keys.get("x_transposed"),
        }
    return _scaled_job(keys)


def _scaled_job(keys: JobKeys) -> Job:
    """Return the job of some keys. Unless they give `alpha`, an int8 result gets one that suits it."""
    job = make_job(**keys)
    if job.result.dtype is DType.INT8 and "alpha" not in keys:
        return make_job(**keys, alpha=_alpha_for_int8(job.sum_length))
    return job


def _alpha_for_int8(sum_length: int) -> float:
    """Return a power of two that brings sums of random int8 into int8. Saturated results would hide wrong sums."""
    sum_deviation = _PRODUCT_DEVIATION * math.sqrt(max(sum_length, 1))
    return 2.0 ** -round(math.log2(sum_deviation / _RESULT_DEVIATION))


def _mirrored(by_role: Mapping[str, _Value]) -> dict[str, _Value]:
    return {_MIRRORED_ROLE[role]: value for role, value in by_role.items()}


def _first_given(by_role: Mapping[str, _Value], roles: Sequence[str], default: _Value) -> _Value:
    return next((by_role[role] for role in roles if role in by_role), default)


def _type_keys(types: Mapping[str, DType], direction: Direction) -> dict[str, DType]:
    """Return a convolution's types. An operand whose type is not named follows the other, or else the result."""
    result = _RESULT_ROLE[direction]
    first, second = (role for role in (ACTIVATION, FILTER, OUTPUT) if role != result)
    result_type = types.get(result, DType.INT32)
    default = DType.INT8 if result_type is DType.INT32 else result_type
    first_type = _first_given(types, (first, second), default)
    second_type = types.get(second, first_type)

    keys = {"dtype": first_type}
    if result in types:
        keys["out_dtype"] = result_type
    if direction != "fprop":
        keys["dy_dtype"] = second_type
    elif second_type is not first_type:
        raise JobError(
            f"Activation is {first_type} and Filter is {second_type}, but fprop multiplies operands of one type"
        )
    return keys


def _layout_keys(layouts: Mapping[str, Layout], direction: Direction, default: Layout) -> dict[str, Layout]:
    """Return a convolution's layouts. Those that are not named follow the first that is."""
    default = _first_given(layouts, ROLES, default)
    x_layout = layouts.get(ACTIVATION, default)
    y_layout = layouts.get(OUTPUT, default)
    if direction == "wgrad" and x_layout is not y_layout:
        raise JobError(f"wgrad reads x and dy in one layout, not in {x_layout} and {y_layout}")
    read, written = (y_layout, x_layout) if direction == "dgrad" else (x_layout, y_layout)
    return {"layout": read, "out_layout": written, "filter_layout": layouts.get(FILTER, default)}


def _only_type(settings: Settings, direction: Direction, operation: str) -> DType:
    """Return the one type of an operation that has no weights."""
    if direction == "wgrad":
        raise JobError(f"{operation} has no weights, and so no wgrad")
    types = sorted(set(settings.types.values()))
    if len(types) > 1:
        raise JobError(f"{operation} keeps its type, so it cannot have both {' and '.join(types)}")
    return types[0] if types else DType.INT8


def _pool_keys(settings: Settings, direction: Direction, default: Layout) -> JobKeys:
    dtype = _only_type(settings, direction, "pooling")
    layouts = _layout_keys(settings.layouts, direction, default)
    return {
        "op": Op.POOL_FWD if direction == "fprop" else Op.POOL_BWD,
        "pool": "max",
        "dtype": dtype,
        "layout": layouts["layout"],
        "out_layout": layouts["out_layout"],
    }


def _transpose_keys(settings: Settings, direction: Direction) -> JobKeys:
    if settings.layouts:
        raise JobError("a transpose has its own layouts; give a type alone, such as --Activation=s8")
    return {
        "op": Op.TRANSPOSE,
        "dtype": _only_type(settings, direction, "a transpose"),
        "direction": "forward" if direction == "fprop" else "backward",
    }
