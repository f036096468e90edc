"""Classify a picture on the RTL with ResNet-50, bit for bit with onnxruntime.

    pip install -e '.[resnet50]'
    python examples/resnet50/classify.py --picture dog.jpg

It downloads the trained weights, quantises them and calls `convdv model`, which gets any flag not listed here.
"""

import argparse
import json
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization
from PIL import Image, ImageOps
from safetensors.numpy import load_file
from skimage import data as photographs

from convdv.cli import main as convdv

Floats = NDArray[np.float32]

WEIGHTS = "timm/resnet50.a1_in1k"
LABELS = "microsoft/resnet-50"  # its configuration names ImageNet's classes
BLOCKS = (3, 4, 6, 3)  # in each stage
# How pictures were prepared in training.
SIDE = 224
CROP = 0.95
MEAN = (0.485, 0.456, 0.406)
DEVIATION = (0.229, 0.224, 0.225)
NORM_EPSILON = 1e-5


class Network:
    """Builds an ONNX graph. Each method adds to it, and returns the name of its result, which is that of its node."""

    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def node(self, operator: str, name: str, *inputs: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def constant(self, name: str, values: Floats) -> str:
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def relu(self, x: str) -> str:
        return self.node("Relu", f"{x}.relu", x)

    def conv(self, x: str, name: str, norm: str, stride: int = 1) -> str:
        """Add a convolution, with the batch normalisation `norm` folded in."""
        gain = self.weights[f"{norm}.weight"] / np.sqrt(self.weights[f"{norm}.running_var"] + NORM_EPSILON)
        w = self.weights[f"{name}.weight"] * gain[:, None, None, None]
        bias = self.weights[f"{norm}.bias"] - self.weights[f"{norm}.running_mean"] * gain
        constants = self.constant(f"{name}.weight", w), self.constant(f"{name}.bias", bias)
        return self.node("Conv", name, x, *constants, strides=[stride] * 2, pads=[w.shape[-1] // 2] * 4)

    def bottleneck(self, x: str, name: str, stride: int) -> str:
        y = self.relu(self.conv(x, f"{name}.conv1", f"{name}.bn1"))
        y = self.relu(self.conv(y, f"{name}.conv2", f"{name}.bn2", stride))
        y = self.conv(y, f"{name}.conv3", f"{name}.bn3")
        if f"{name}.downsample.0.weight" in self.weights:
            x = self.conv(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.relu(self.node("Add", f"{name}.add", y, x))


def resnet50(weights: Mapping[str, Floats]) -> onnx.ModelProto:
    """Return the network in float32."""
    net = Network(weights)
    x = net.relu(net.conv("picture", "conv1", "bn1", stride=2))
    x = net.node("MaxPool", "maxpool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, blocks in enumerate(BLOCKS, start=1):
        for block in range(blocks):
            x = net.bottleneck(x, f"layer{stage}.{block}", stride=2 if stage > 1 and block == 0 else 1)
    x = net.node("Flatten", "flatten", net.node("GlobalAveragePool", "avgpool", x))
    x = net.node("Gemm", "fc", x, *(net.constant(name, weights[name]) for name in ("fc.weight", "fc.bias")), transB=1)
    picture = helper.make_tensor_value_info("picture", TensorProto.FLOAT, [1, 3, SIDE, SIDE])
    logits = helper.make_tensor_value_info(x, TensorProto.FLOAT, [1, len(weights["fc.bias"])])
    graph = helper.make_graph(net.nodes, "resnet50", [picture], [logits], net.constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)], ir_version=9)


def prepared(picture: Image.Image) -> Floats:
    """Return the middle of the picture, scaled and normalised as in training."""
    square = ImageOps.fit(picture.convert("RGB"), (SIDE, SIDE), Image.Resampling.BICUBIC, bleed=(1 - CROP) / 2)
    pixels = (np.asarray(square) / 255 - MEAN) / DEVIATION
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32)


class Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    """Feeds the quantiser the pictures that set the ranges."""

    def __init__(self, inputs: Iterable[Floats]) -> None:
        self.feeds = ({"picture": values} for values in inputs)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self.feeds, None)


def write_model(path: Path) -> None:
    """Write the quantised model. A handful of photographs sets the ranges, where a real deployment takes hundreds."""
    samples = (photographs.astronaut(), photographs.cat(), photographs.coffee(), photographs.rocket())
    quantization.quantize_static(
        resnet50(load_file(hf_hub_download(WEIGHTS, "model.safetensors"))),
        path,
        Calibration(prepared(Image.fromarray(sample)) for sample in samples),
        quant_format=quantization.QuantFormat.QDQ,
        per_channel=True,
    )


def class_names() -> dict[str, str]:
    """Return ImageNet's classes, by their numbers."""
    names: dict[str, str] = json.loads(Path(hf_hub_download(LABELS, "config.json")).read_bytes())["id2label"]
    return names


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--picture", type=Path, help="default: scikit-image's cat")
    parser.add_argument("--out", type=Path, default=Path("out/resnet50"), help="default: %(default)s")
    parser.add_argument("--files-only", action="store_true", help="write the model and its input, and stop")
    options, flags = parser.parse_known_args()
    model = options.out / "resnet50_qdq.onnx"
    input_file = options.out / "input.npy"
    results = options.out / "run"
    try:
        picture = Image.open(options.picture) if options.picture else Image.fromarray(photographs.cat())
        values = prepared(ImageOps.exif_transpose(picture))
        options.out.mkdir(parents=True, exist_ok=True)
        np.save(input_file, values)
        names = class_names()
        write_model(model)
    except OSError as error:
        parser.exit(2, f"{parser.prog}: {error}\n")
    print(f"Wrote {model} and {input_file}", flush=True)
    if options.files_only:
        return 0
    status = convdv(["model", f"--input={input_file}", f"--out={results}", *flags, "--", str(model)])
    if status == 0:
        best = np.load(results / "tensors.npz")["fc"].argmax()
        print(f"Class {best}: {names[str(best)]}")
    return status


if __name__ == "__main__":
    sys.exit(main())
