"""Small TFLite models with random weights, written with LiteRT's schema classes."""

import math

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

_PACKED_BITS = {"int4": 4, "int2": 2}


class Net:
    """Builds a model. Each method adds an operator and returns the index of its result."""

    def __init__(self, dtype="int8", seed=0, w_dtype=None, bias_dtype=None):
        self.dtype = dtype
        self.w_dtype = w_dtype or ("int8" if dtype == "int16" else dtype)
        self.bias_dtype = bias_dtype or ("int64" if dtype == "int16" else "int32")
        self.rng = np.random.default_rng(seed)
        self.graph = schema.SubGraphT([], [], [], [])
        self.model = schema.ModelT(3, [], [self.graph], buffers=[schema.BufferT()])

    def tensor(self, shape, name=None, scale=None, zero=0, dtype=None, values=None, axis=0):
        dtype = dtype or self.dtype
        name = f"t{len(self.graph.tensors)}" if name is None else name
        tensor = schema.TensorT(list(shape), getattr(schema.TensorType, dtype.upper()), name=name)
        if scale is not None and not dtype.startswith("float"):
            scales = np.atleast_1d(scale).astype(np.float32)
            zeros = np.full(len(scales), zero, np.int64)
            tensor.quantization = schema.QuantizationParametersT(scale=scales, zeroPoint=zeros, quantizedDimension=axis)
        if values is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT(np.frombuffer(_stored_bytes(values, dtype), np.uint8)))
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def integers(self, values):
        return self.tensor(np.shape(values), dtype="int32", values=values)

    def random(self, shape):
        return random_array(self.rng, shape, self.dtype)

    def random_weights(self, shape):
        if bits := _PACKED_BITS.get(self.w_dtype):
            return self.rng.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), shape)
        return random_array(self.rng, shape, self.w_dtype)

    def zero(self):
        """Draw a zero point near the middle of the type."""
        middle = 128 if self.dtype == "uint8" else 0
        return 0 if self.dtype == "int16" else middle + int(self.rng.integers(-40, 40))

    def shape(self, index):
        return tuple(self.graph.tensors[index].shape)

    def quantisation(self, index):
        given = self.graph.tensors[index].quantization
        return (float(given.scale[0]), int(given.zeroPoint[0])) if given else (1.0, 0)

    def input(self, shape, name="input", scale=0.02, zero=None, dynamic=(), dtype=None):
        index = self.tensor(shape, name, scale, self.zero() if zero is None else zero, dtype)
        if dynamic:
            self.graph.tensors[index].shapeSignature = [-1 if i in dynamic else size for i, size in enumerate(shape)]
        self.graph.inputs.append(index)
        return index

    def operator(self, kind, inputs, result, options=None):
        code = getattr(schema.BuiltinOperator, kind)
        self.model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
        operator = schema.OperatorT(len(self.model.operatorCodes) - 1, list(inputs), [result])
        if options:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__[:-1])
        self.graph.operators.append(operator)
        self.graph.outputs = [result]
        return result

    def like(self, x, shape=None, name=None):
        return self.tensor(self.shape(x) if shape is None else shape, name, *self.quantisation(x))

    def _weighted(self, x, shape, axis, out_shape, name=None, per_channel=True, bias=True, **given):
        """Add the filter, bias and result. `given` may fix `w`, `w_scale`, `out_scale` and `out_zero`."""
        k = shape[axis]
        x_scale = self.quantisation(x)[0]
        has_many_scales = per_channel and self.dtype != "uint8"
        w_scale = given.get("w_scale", self.rng.uniform(0.004, 0.01, k if has_many_scales else 1))
        w_zero = given.get("w_zero", self.zero() if self.dtype == "uint8" else 0)
        values = given.get("w", self.random_weights(shape))
        w = self.tensor(shape, None, w_scale, w_zero, self.w_dtype, values, axis)
        if bias is False:
            b = -1
        elif self.dtype == "float32":
            b = self.tensor([k], values=self.random([k]))
        else:
            values = self.rng.integers(-3000, 3000, k) if bias is True else bias
            b = self.tensor([k], None, np.float32(w_scale) * np.float32(x_scale), dtype=self.bias_dtype, values=values)
        out_scale = given.get("out_scale", x_scale * 0.6 * math.sqrt(math.prod(shape) / k))
        return w, b, self.tensor(out_shape, name, out_scale, given.get("out_zero", self.zero()))

    def conv(self, x, k, taps=(3, 3), stride=(1, 1), dilation=(1, 1), padding="SAME", act="NONE", groups=1, **more):
        n, *size, c = self.shape(x)
        out = (n, *_out_size(size, taps, stride, dilation, padding), k)
        w, b, y = self._weighted(x, (k, *taps, c // groups), 0, out, **more)
        options = schema.Conv2DOptionsT(**_window(padding, stride, act), **_dilation(dilation))
        return self.operator("CONV_2D", [x, w, b], y, options)

    def depthwise(self, x, times=1, taps=(3, 3), stride=(1, 1), dilation=(1, 1), padding="SAME", act="NONE", **more):
        n, *size, c = self.shape(x)
        out = (n, *_out_size(size, taps, stride, dilation, padding), c * times)
        w, b, y = self._weighted(x, (1, *taps, c * times), 3, out, **more)
        window = _window(padding, stride, act) | _dilation(dilation)
        options = schema.DepthwiseConv2DOptionsT(depthMultiplier=times, **window)
        return self.operator("DEPTHWISE_CONV_2D", [x, w, b] if b >= 0 else [x, w], y, options)

    def transpose_conv(self, x, k, taps=(3, 3), stride=(2, 2), padding="SAME", act="NONE", extra=(0, 0), **more):
        n, *size, c = self.shape(x)
        axes = zip(size, taps, stride, extra, strict=True)
        out = (n, *(max(1, (i * s if padding == "SAME" else (i - 1) * s + t) + e) for i, t, s, e in axes), k)
        w, b, y = self._weighted(x, (k, *taps, c), 0, out, **more)
        options = schema.TransposeConvOptionsT(**_window(padding, stride, act))
        shape = self._with_batch_of(x, out) if self.graph.tensors[0].shapeSignature else self.integers(out)
        return self.operator("TRANSPOSE_CONV", [shape, w, x, b] if b >= 0 else [shape, w, x], y, options)

    def _with_batch_of(self, x, shape):
        """Add a shape whose first size is computed, as converters write it for a dynamic batch."""
        sizes, batch, result = (self.tensor([length], dtype="int32") for length in (4, 1, len(shape)))
        self.operator("SHAPE", [x], sizes, schema.ShapeOptionsT(schema.TensorType.INT32))
        self.operator("GATHER", [sizes, self.integers([0])], batch)
        return self.operator("CONCATENATION", [batch, self.integers(shape[1:])], result, schema.ConcatenationOptionsT())

    def dense(self, x, k, act="NONE", keep_dims=False, depth=None, **more):
        shape = self.shape(x)
        c = depth or shape[-1]
        w, b, y = self._weighted(x, (k, c), 0, (*shape[:-1], k) if keep_dims else (math.prod(shape) // c, k), **more)
        options = schema.FullyConnectedOptionsT(_activation(act), keepNumDims=keep_dims)
        return self.operator("FULLY_CONNECTED", [x, w, b], y, options)

    def pool(self, x, kind="MAX", taps=(2, 2), stride=(2, 2), padding="VALID", act="NONE", name=None):
        n, *size, c = self.shape(x)
        y = self.like(x, (n, *_out_size(size, taps, stride, (1, 1), padding), c), name)
        options = schema.Pool2DOptionsT(filterHeight=taps[0], filterWidth=taps[1], **_window(padding, stride, act))
        return self.operator(f"{kind}_POOL_2D", [x], y, options)

    def mean(self, x, axes=(1, 2), keep_dims=False, ratio=None, name=None, kind="MEAN"):
        """`ratio` is that of the input's scale to the result's. Without it the two are quantised alike."""
        shape = self.shape(x)
        reduced = {axis % len(shape) for axis in axes}
        out = [1 if i in reduced else size for i, size in enumerate(shape) if keep_dims or i not in reduced]
        y = self.tensor(out, name, self.quantisation(x)[0] / ratio, self.zero()) if ratio else self.like(x, out, name)
        return self.operator(kind, [x, self.integers(axes)], y, schema.ReducerOptionsT(keep_dims))

    def conv_3d(self, x, k, taps, stride, padding, dilation=(1, 1, 1), transposed=False):
        n, *size, c = self.shape(x)
        grown = [
            (i - 1) * s + (t - 1) * d + 1 if padding == "VALID" else i * s
            for i, t, s, d in zip(size, taps, stride, dilation, strict=True)
        ]
        out = (n, *(grown if transposed else _out_size(size, taps, stride, dilation, padding)), k)
        w, b, y = self._weighted(x, (*taps, k, c) if transposed else (*taps, c, k), 3 if transposed else 4, out)
        window = _window(padding, stride[1:], "RELU") | _dilation(dilation[1:])
        options = schema.Conv3DOptionsT(strideD=stride[0], dilationDFactor=dilation[0], **window)
        if transposed:
            return self.operator("CONV_3D_TRANSPOSE", [self.integers(out), w, x, b], y, options)
        return self.operator("CONV_3D", [x, w, b], y, options)

    def product(self, x, k, transposed=False, **more):
        *rows, c = self.shape(x)
        shape = (k, c) if transposed else (c, k)
        w, _, y = self._weighted(x, shape, 0 if transposed else 1, (*rows, k), per_channel=False, bias=False, **more)
        return self.operator("BATCH_MATMUL", [x, w], y, schema.BatchMatMulOptionsT(adjY=transposed))

    def add(self, a, b, act="NONE", name=None, out_scale=None):
        scale = out_scale or 0.8 * (self.quantisation(a)[0] + self.quantisation(b)[0])
        y = self.tensor(np.broadcast_shapes(self.shape(a), self.shape(b)), name, scale, self.zero())
        return self.operator("ADD", [a, b], y, schema.AddOptionsT(_activation(act)))

    def reshape(self, x, shape, name=None):
        out = np.empty(self.shape(x), bool).reshape(shape).shape
        return self.operator("RESHAPE", [x, self.integers(shape)], self.like(x, out, name))

    def leaky_relu(self, x, name=None):
        return self.operator("LEAKY_RELU", [x], self.like(x, name=name), schema.LeakyReluOptionsT(0.3))

    def softmax(self, x, name=None):
        y = self.tensor(self.shape(x), name, 1 / 256, -128 if self.dtype == "int8" else 0)
        return self.operator("SOFTMAX", [x], y, schema.SoftmaxOptionsT(1.0))

    def quantize(self, x, name=None):
        return self.operator("QUANTIZE", [x], self.tensor(self.shape(x), name, 0.02, self.zero()))

    def dequantize(self, x, name=None):
        return self.operator("DEQUANTIZE", [x], self.tensor(self.shape(x), name, dtype="float32"))

    def content(self):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())

    def save(self, path):
        path.write_bytes(self.content())
        return path


def small_network(dtype="int8", seed=0, dynamic_batch=False, float_ends=False):
    """Return a net with every kind of job on odd shapes, and a host operator between. Its input is [1, 9, 7, 3]."""
    net = Net(dtype, seed)
    x = net.input((1, 9, 7, 3), dynamic=(0,) if dynamic_batch else (), dtype="float32" if float_ends else None)
    x = net.quantize(x, "quantised") if float_ends else x
    stem = net.conv(x, 5, stride=(2, 1), act="RELU", name="stem")
    x = net.depthwise(stem, name="depthwise")
    x = net.leaky_relu(x, name="leaky")
    x = net.conv(x, 5, taps=(1, 1), name="project")
    x = net.add(x, stem, name="sum")
    x = net.pool(x, "MAX", (3, 2), (2, 2), "SAME", name="max")
    x = net.transpose_conv(x, 6, name="up")
    x = net.pool(x, "AVERAGE", (3, 3), (2, 2), "SAME", name="average")
    x = net.mean(x, keep_dims=True, ratio=2.7, name="mean")
    x = net.reshape(x, (-1, 6), name="flat")
    x = net.softmax(net.dense(x, 7, name="logits"), name="scores")
    if float_ends:
        net.dequantize(x, "probabilities")
    return net


def random_array(rng, shape, dtype):
    if np.dtype(dtype).kind == "f":
        return rng.standard_normal(shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def _stored_bytes(values, dtype):
    if dtype not in _PACKED_BITS:
        return np.asarray(values, dtype).tobytes()
    bits = np.ravel(values)[:, None] >> np.arange(_PACKED_BITS[dtype]) & 1
    return np.packbits(bits, bitorder="little").tobytes()


def _out_size(size, taps, stride, dilation, padding):
    axes = zip(size, taps, stride, dilation, strict=True)
    return [(i - 1 - (0 if padding == "SAME" else (t - 1) * d)) // s + 1 for i, t, s, d in axes]


def _activation(act):
    return getattr(schema.ActivationFunctionType, act)


def _window(padding, stride, act):
    return {
        "padding": getattr(schema.Padding, padding),
        "strideH": stride[0],
        "strideW": stride[1],
        "fusedActivationFunction": _activation(act),
    }


def _dilation(dilation):
    return {"dilationHFactor": dilation[0], "dilationWFactor": dilation[1]}
