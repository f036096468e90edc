"""oneDNN's names for types and poolings, and its bias."""

from convdv.core.errors import note
from convdv.flows.profile.arguments import POOLS, named
from convdv.flows.profile.problem import Draft
from convdv_golden import DType, located

POOLINGS = {
    **dict.fromkeys(("max", "pooling_max"), POOLS["max"]),
    **dict.fromkeys(("avg_p", "pooling_avg_include_padding"), POOLS["avg_in"]),
    **dict.fromkeys(("avg_np", "pooling_avg_exclude_padding"), POOLS["avg"]),
}
_TYPES = {
    "s8": DType.INT8,
    "u8": DType.INT8,
    "s32": DType.INT32,
    "f8_e4m3": DType.E4M3,
    "f8_e5m2": DType.E5M2,
    "f16": DType.FLOAT16,
    "bf16": DType.BFLOAT16,
    "f32": DType.FLOAT32,
}


def read_type(text: str) -> DType:
    if text == "u8":
        note("oneDNN's u8 tensors are profiled as s8")
    with located("type"):
        return named(_TYPES, text)


def forward_bias(draft: Draft) -> dict[str, bool]:
    if draft.transposed:
        note("a deconvolution is profiled without its bias, since it runs as a dgrad")
    return {} if draft.transposed else {"bias": True}
