"""Makes jobs of a draft: the command line goes over what the source says, and defaults fill the rest."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from convdv.core.errors import note
from convdv.device.base import Device, limits_of
from convdv.device.limits import listed
from convdv.device.values import allows
from convdv_golden import DType, Job, JobError, Layout, Op, make_job

from .problem import ACTIVATION, FILTER, OUTPUT, ROLES, Draft, Kind, Problem, Refused, Settings

_T = TypeVar("_T")

_LAYOUT = Layout.NCHW_VECT_C
_RESULT = {"fprop": OUTPUT, "dgrad": ACTIVATION, "wgrad": FILTER}
_MIRRORED_KIND: dict[Kind, Kind] = {"fprop": "dgrad", "dgrad": "fprop", "wgrad": "wgrad"}
_MIRRORED_ROLE = {ACTIVATION: OUTPUT, OUTPUT: ACTIVATION, FILTER: FILTER}
_PRODUCT_SPREAD = 256**2 / 12  # the standard deviation of a product of two random int8
_RESULT_SPREAD = 32


class Overrides(NamedTuple):
    """What the command line says of every problem."""

    choices: Sequence[Settings] = (Settings(),)  # a problem is run once with each
    operation: str | None = None
    batch: int | None = None
    layout: Layout = _LAYOUT  # where none is named


def usual_layout(device: Device) -> Layout:
    """The device's first, if it does not take VECT_C."""
    limits = limits_of(device)
    if any("layout" in limit and allows(limit["layout"], "layout", _LAYOUT) for limit in limits):
        return _LAYOUT
    return Layout(next((layout for limit in limits[:1] for layout in listed(limit, "layout")), Layout.NCHW))


def resolve(draft: Draft, overrides: Overrides) -> Iterator[Problem | Refused]:
    if overrides.batch is not None:
        draft = replace(draft, shape={**draft.shape, "n": overrides.batch})
    for choice in overrides.choices:
        settings = choice.over(draft.settings)
        source = replace(draft, repacked=False) if choice.layouts else draft  # flags are taken at their word
        kinds = settings.kinds or ("fprop",)
        for kind in kinds:
            try:
                _check_operation(draft, overrides.operation)
                yield Problem(draft.name, draft.origin, _job(source, settings, kind, overrides.layout), draft.repeats)
            except JobError as error:
                yield Refused(draft.name, draft.origin, f"{kind}: {error}" if len(kinds) > 1 else str(error))


def operation_name(family: str, axes: int) -> str:
    return f"conv{axes}d" if family == "conv" else family


def _check_operation(draft: Draft, wanted: str | None) -> None:
    found = operation_name(draft.family, len(draft.shape["size"]))
    if wanted not in (None, found):
        raise JobError(f"is a {found} problem, and --operation is {wanted}")


def _job(draft: Draft, settings: Settings, kind: Kind, layout: Layout) -> Job:
    keys = {**draft.shape, **settings.keys}
    if draft.family == "pool":
        return make_job(**_pool_keys(settings, kind, layout) | keys)
    if draft.family == "transpose":
        return make_job(**_transpose_keys(settings, kind) | keys)
    if kind != "fprop":  # a layer's bias is no part of its gradients
        keys.pop("bias", None)
    if draft.transposed:
        kind = _MIRRORED_KIND[kind]
        settings = replace(settings, types=_mirrored(settings.types), layouts=_mirrored(settings.layouts))
    if kind == "wgrad" and draft.repacked and settings.layouts[ACTIVATION] is not settings.layouts[OUTPUT]:
        note("a wgrad whose x and dy have different layouts runs with both in the layout of x")
        settings = replace(settings, layouts={**settings.layouts, OUTPUT: settings.layouts[ACTIVATION]})
    keys |= {"op": f"conv_{kind}"} | _conv_types(settings.types, kind) | _conv_layouts(settings.layouts, kind, layout)
    if draft.requantised and kind == "fprop" and keys["dtype"] is DType.INT8:
        keys.setdefault("out_dtype", DType.INT8)
    job = make_job(**keys)
    return make_job(**keys, alpha=_fitting_alpha(job)) if job.out_dtype is DType.INT8 and "alpha" not in keys else job


def _fitting_alpha(job: Job) -> float:
    """A power of two that brings sums of random int8 into int8. Saturated results would hide wrong sums."""
    return 2.0 ** -round(math.log2(_PRODUCT_SPREAD * math.sqrt(max(job.sum_length, 1)) / _RESULT_SPREAD))


def _mirrored(by_role: Mapping[str, _T]) -> dict[str, _T]:
    return {_MIRRORED_ROLE[role]: value for role, value in by_role.items()}


def _first(by_role: Mapping[str, _T], roles: Sequence[str], default: _T) -> _T:
    return next((by_role[role] for role in roles if role in by_role), default)


def _conv_types(types: Mapping[str, DType], kind: Kind) -> dict[str, Any]:
    result = _RESULT[kind]
    keys = {"out_dtype": types[result]} if result in types else {}
    fallback = types[result] if types.get(result, DType.INT32) is not DType.INT32 else DType.INT8
    operands = [role for role in (ACTIVATION, FILTER, OUTPUT) if role != result]
    dtype = _first(types, operands, fallback)
    second = types.get(operands[1], dtype)
    if kind != "fprop":
        return keys | {"dtype": dtype, "dy_dtype": second}
    if second is not dtype:
        raise JobError(f"Activation is {dtype} and Filter is {second}, but fprop multiplies operands of one type")
    return keys | {"dtype": dtype}


def _conv_layouts(layouts: Mapping[str, Layout], kind: Kind, default: Layout) -> dict[str, Layout]:
    x, y, w = (layouts.get(role, _first(layouts, ROLES, default)) for role in ROLES)
    if kind == "wgrad" and x is not y:
        raise JobError(f"wgrad reads x and dy in one layout, not in {x} and {y}")
    read, written = (y, x) if kind == "dgrad" else (x, y)
    return {"layout": read, "out_layout": written, "filter_layout": w}


def _one_type(settings: Settings, kind: Kind, family: str) -> DType:
    if kind == "wgrad":
        raise JobError(f"{family} has no weights, and so no wgrad")
    if len(types := sorted(set(settings.types.values()))) > 1:
        raise JobError(f"{family} keeps its type, so it cannot have both {' and '.join(types)}")
    return types[0] if types else DType.INT8


def _pool_keys(settings: Settings, kind: Kind, layout: Layout) -> dict[str, Any]:
    layouts = _conv_layouts(settings.layouts, "fprop" if kind == "fprop" else "dgrad", layout)
    del layouts["filter_layout"]
    op = Op.POOL_FWD if kind == "fprop" else Op.POOL_BWD
    return {"op": op, "pool": "max", "dtype": _one_type(settings, kind, "pooling"), **layouts}


def _transpose_keys(settings: Settings, kind: Kind) -> dict[str, Any]:
    if settings.layouts:
        raise JobError("a transpose has its own layouts; give a type alone, such as --Activation=s8")
    direction = "forward" if kind == "fprop" else "backward"
    return {"op": Op.TRANSPOSE, "dtype": _one_type(settings, kind, "a transpose"), "direction": direction}
