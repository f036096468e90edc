"""The convolutions of well-known networks, at batch 1 on 224 x 224 images."""

from collections.abc import Iterator
from typing import NamedTuple

from convdv.flows.profile.problem import Draft

_IMAGE_SIZE = 224
_COLOURS = 3


def _conv(name: str, c: int, k: int, size: int, taps: int = 1, stride: int = 1, groups: int = 1) -> Draft:
    """Return a square convolution from `c` to `k` channels, whose padding keeps the size at a stride of 1."""
    shape = {
        "n": 1,
        "c": c,
        "k": k,
        "size": (size, size),
        "filter": taps,
        "stride": stride,
        "pad": taps // 2,
        "groups": groups,
    }
    return Draft(name, name, "conv", shape, requantised=True)


def _depthwise(name: str, channels: int, size: int, stride: int) -> Draft:
    return _conv(name, channels, channels, size, taps=3, stride=stride, groups=channels)


# Each stage's number, the channels inside its blocks, and the letters of its blocks.
_RESNET50_STAGES = ((2, 64, "abc"), (3, 128, "abcd"), (4, 256, "abcdef"), (5, 512, "abc"))
_BOTTLENECK_EXPANSION = 4


def _resnet50() -> Iterator[Draft]:
    """Yield version 1.5, in which a block's 3 x 3 convolution has the stride."""
    channels = 64
    yield _conv("conv1", _COLOURS, channels, _IMAGE_SIZE, taps=7, stride=2)
    size = _IMAGE_SIZE // 4  # a pooling halves it again
    for stage, inner_channels, blocks in _RESNET50_STAGES:
        out_channels = _BOTTLENECK_EXPANSION * inner_channels
        for block in blocks:
            name = f"res{stage}{block}"
            stride = 2 if block == "a" and stage > 2 else 1
            if block == "a":
                yield _conv(f"{name}_branch1", channels, out_channels, size, stride=stride)
            yield _conv(f"{name}_branch2a", channels, inner_channels, size)
            yield _conv(f"{name}_branch2b", inner_channels, inner_channels, size, taps=3, stride=stride)
            size //= stride
            yield _conv(f"{name}_branch2c", inner_channels, out_channels, size)
            channels = out_channels


class _Stage(NamedTuple):
    """Holds a row of the table in a MobileNet's paper."""

    out_channels: int
    blocks: int
    first_stride: int
    expansion: int = 1


_MOBILENET_V1_STAGES = (
    _Stage(out_channels=64, blocks=1, first_stride=1),
    _Stage(out_channels=128, blocks=2, first_stride=2),
    _Stage(out_channels=256, blocks=2, first_stride=2),
    _Stage(out_channels=512, blocks=6, first_stride=2),
    _Stage(out_channels=1024, blocks=2, first_stride=2),
)
_MOBILENET_V2_STAGES = (
    _Stage(out_channels=16, blocks=1, first_stride=1),
    _Stage(out_channels=24, blocks=2, first_stride=2, expansion=6),
    _Stage(out_channels=32, blocks=3, first_stride=2, expansion=6),
    _Stage(out_channels=64, blocks=4, first_stride=2, expansion=6),
    _Stage(out_channels=96, blocks=3, first_stride=1, expansion=6),
    _Stage(out_channels=160, blocks=3, first_stride=2, expansion=6),
    _Stage(out_channels=320, blocks=1, first_stride=1, expansion=6),
)


def _mobilenet(stages: tuple[_Stage, ...], pointwise_suffix: str, last_channels: int | None = None) -> Iterator[Draft]:
    """Yield a MobileNet of width 1.0."""
    channels = 32
    yield _conv("conv1", _COLOURS, channels, _IMAGE_SIZE, taps=3, stride=2)
    size = _IMAGE_SIZE // 2
    number = 0
    for stage in stages:
        for block in range(stage.blocks):
            number += 1
            stride = stage.first_stride if block == 0 else 1
            inner_channels = stage.expansion * channels
            if stage.expansion > 1:
                yield _conv(f"block{number}_expand", channels, inner_channels, size)
            yield _depthwise(f"block{number}_dw", inner_channels, size, stride)
            size //= stride
            yield _conv(f"block{number}_{pointwise_suffix}", inner_channels, stage.out_channels, size)
            channels = stage.out_channels
    if last_channels:
        yield _conv("conv_last", channels, last_channels, size)


def _mobilenet_v1() -> Iterator[Draft]:
    return _mobilenet(_MOBILENET_V1_STAGES, "pw")


def _mobilenet_v2() -> Iterator[Draft]:
    return _mobilenet(_MOBILENET_V2_STAGES, "project", last_channels=1280)


NETWORKS = {"resnet50": _resnet50, "mobilenet_v1": _mobilenet_v1, "mobilenet_v2": _mobilenet_v2}
