"""Small ONNX models, made by the tools that users make theirs with."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnxruntime import quantization

SHAPE = (1, 3, 13, 11)  # of the input `x` of `small_network`


class Builder:
    """Builds a model. Each method adds a node and returns the name of its result."""

    def __init__(self, shape=SHAPE, dtype=np.float32, opset=19):
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self.inputs = [helper.make_tensor_value_info("x", kind, shape)]
        self.nodes = []
        self.constants = []
        self.opset = opset
        self.rng = np.random.default_rng(1)

    def constant(self, values, dtype=np.float32):
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def weights(self, *shape):
        return self.constant(self.rng.normal(0, np.prod(shape[1:] or 10) ** -0.5, shape))

    def node(self, operator, *inputs, name=None, **attributes):
        name = name or f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [f"{name}_out"], name, **attributes))
        return f"{name}_out"

    def conv(self, x, *shape, **attributes):
        return self.node("Conv", x, self.weights(*shape), self.weights(shape[0]), **attributes)

    def save(self, path, *outputs, dtype=TensorProto.FLOAT, **options):
        results = [helper.make_tensor_value_info(name, dtype, None) for name in outputs]
        graph = helper.make_graph(self.nodes, "test", self.inputs, results, self.constants)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("com.microsoft", 1)]
        onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path, **options)
        return path


def rounded(net, name, scale, zero, dtype=np.uint8):
    parameters = net.constant(scale), net.constant(zero, dtype)
    return net.node("DequantizeLinear", net.node("QuantizeLinear", name, *parameters), *parameters)


def small_network(path, batch=1):
    """Write a float32 model. Its layer `sigmoid` is for the host, `flatten` is a view, and the others are jobs."""
    net = Builder((batch, *SHAPE[1:]))
    x = net.node("Relu", net.conv("x", 6, 3, 3, 3, pads=[1, 0, 1, 2], name="stem"))
    x = net.node("MaxPool", x, kernel_shape=[3, 2], strides=[2, 2], ceil_mode=1, name="pool")
    branch = net.node("Sigmoid", net.conv(x, 6, 1, 3, 3, group=6, pads=[1] * 4, name="depthwise"), name="sigmoid")
    x = net.node("Relu", net.node("Add", x, branch, name="add"))
    x = net.node("GlobalAveragePool", net.conv(x, 7, 6, 1, 1, name="head"), name="mean")
    x = net.node(
        "Gemm", net.node("Flatten", x, name="flatten"), net.weights(5, 7), net.weights(5), transB=1, name="classes"
    )
    return net.save(path, x)


def sample(shape=SHAPE, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


class _Samples(quantization.CalibrationDataReader):
    def __init__(self, shape):
        self.samples = ({"x": sample(shape, seed)} for seed in range(1, 4))

    def get_next(self):
        return next(self.samples, None)


def quantised(path, form="QDQ", activations="QInt8", weights="QInt8", per_channel=True, shape=SHAPE, **extra_options):
    """Quantise the float model at `path` into a file beside it. `form` is QDQ or QOperator."""
    result = path.with_name(f"{path.stem}_{form.lower()}.onnx")
    quantization.quantize_static(
        path,
        result,
        _Samples(shape),
        quant_format=quantization.QuantFormat[form],
        activation_type=quantization.QuantType[activations],
        weight_type=quantization.QuantType[weights],
        per_channel=per_channel,
        extra_options=extra_options,
    )
    return result
