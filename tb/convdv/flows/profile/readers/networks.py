"""The convolutions of well-known networks, at batch 1 on 224 x 224 images."""

from collections.abc import Iterator

from convdv.flows.profile.problem import Draft


def _layer(name: str, c: int, k: int, size: int, taps: int = 1, stride: int = 1, groups: int = 1) -> Draft:
    shape = {"n": 1, "c": c, "k": k, "size": (size, size), "filter": taps, "stride": stride, "pad": taps // 2}
    return Draft(name, name, "conv", shape | {"groups": groups}, requantised=True)


def _resnet50() -> Iterator[Draft]:
    """Version 1.5, in which a block's 3 x 3 convolution has the stride."""
    yield _layer("conv1", 3, 64, 224, 7, 2)
    c, size = 64, 56
    for stage, (width, blocks) in enumerate([(64, "abc"), (128, "abcd"), (256, "abcdef"), (512, "abc")], start=2):
        for block in blocks:
            name, stride = f"res{stage}{block}", 2 if block == "a" and stage > 2 else 1
            if block == "a":
                yield _layer(f"{name}_branch1", c, 4 * width, size, 1, stride)
            yield _layer(f"{name}_branch2a", c, width, size)
            yield _layer(f"{name}_branch2b", width, width, size, 3, stride)
            c, size = 4 * width, size // stride
            yield _layer(f"{name}_branch2c", width, c, size)


def _mobilenet_v1() -> Iterator[Draft]:
    yield _layer("conv1", 3, 32, 224, 3, 2)
    c, size = 32, 112
    blocks = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1)]
    for number, (k, stride) in enumerate(blocks, start=1):
        yield _layer(f"block{number}_dw", c, c, size, 3, stride, groups=c)
        yield _layer(f"block{number}_pw", c, k, size // stride)
        c, size = k, size // stride


def _mobilenet_v2() -> Iterator[Draft]:
    """Width 1.0. A stage is its expansion, output channels, blocks and first stride, as in the paper's table."""
    yield _layer("conv1", 3, 32, 224, 3, 2)
    stages = [(1, 16, 1, 1), (6, 24, 2, 2), (6, 32, 3, 2), (6, 64, 4, 2), (6, 96, 3, 1), (6, 160, 3, 2), (6, 320, 1, 1)]
    blocks = [(times, k, 1 if later else stride) for times, k, count, stride in stages for later in range(count)]
    c, size = 32, 112
    for number, (times, k, stride) in enumerate(blocks, start=1):
        wide = times * c
        if times > 1:
            yield _layer(f"block{number}_expand", c, wide, size)
        yield _layer(f"block{number}_dw", wide, wide, size, 3, stride, groups=wide)
        c, size = k, size // stride
        yield _layer(f"block{number}_project", wide, k, size)
    yield _layer("conv_last", c, 1280, size)


NETWORKS = {"resnet50": _resnet50, "mobilenet_v1": _mobilenet_v1, "mobilenet_v2": _mobilenet_v2}
