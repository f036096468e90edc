"""What benchdnn's files and oneDNN's logs share: the names of types and poolings, and the bias."""

from convdv.core.errors import note
from convdv.flows.profile.arguments import POOLS
from convdv.flows.profile.problem import Draft, JobKeys
from convdv.flows.profile.values import read_choice
from convdv_golden import DType, located

_POOLINGS = {
    "max": POOLS["max"],
    "pooling_max": POOLS["max"],
    "avg_p": POOLS["avg_in"],
    "pooling_avg_include_padding": POOLS["avg_in"],
    "avg_np": POOLS["avg"],
    "pooling_avg_exclude_padding": POOLS["avg"],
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


def read_onednn_type(text: str) -> DType:
    if text == "u8":
        note("oneDNN's u8 tensors are profiled as s8")
    with located("type"):
        return read_choice(text, _TYPES)


def read_pooling(text: str) -> JobKeys:
    """Return the job's keys for a pooling's algorithm."""
    return read_choice(text, _POOLINGS)


def bias_keys(draft: Draft) -> JobKeys:
    """Return the job's keys for a forward pass that has a bias."""
    if draft.transposed:
        note("a deconvolution is profiled without its bias, since it runs as a dgrad")
        return {}
    return {"bias": True}
