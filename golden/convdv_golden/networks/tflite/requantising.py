"""How each of LiteRT's integer kernels scales the sums of a convolution or a product."""

from typing import NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from convdv_golden.errors import JobError
from convdv_golden.networks.model import HostScaling
from convdv_golden.networks.products import accumulator_bits
from convdv_golden.networks.sizes import Keys
from convdv_golden.numbers.formats import Array, DType
from convdv_golden.values import INT32_MAX

from .fixed_point import check_headroom, clamp_of, fitted_multiplier, multiplier_and_shift, quantisation, shortened
from .graph import Operator, Tensor
from .lowering import Options, activation


class Sums(NamedTuple):
    """Describes what an integer operator adds up."""

    x: Tensor
    weights: Tensor
    bias: Array | None
    channels: int  # of the result
    terms: int  # in each sum
    by_channel: Array | None = None  # the values of a constant filter, with the result's channels first

    def largest(self) -> Array:
        """Return the most that the sum of each channel can reach, either way."""
        sums: Array = np.full(self.channels, self.terms * _reach(self.weights), np.int64)
        if self.by_channel is not None:
            sums = np.abs(self.by_channel.astype(np.int64) - self.weights.zeros[0]).reshape(self.channels, -1).sum(1)
        sums = sums * _reach(self.x)
        return sums if self.bias is None or self.bias.shape != sums.shape else sums + np.abs(self.bias.astype(np.int64))


def _reach(tensor: Tensor) -> int:
    """Return the largest distance of a code from the tensor's zero point."""
    ends = DType(tensor.type_name).int_format
    return max(ends.high - tensor.zeros[0], tensor.zeros[0] - ends.low)


def requantisation(operator: Operator, given: Options, sums: Sums) -> tuple[Keys, dict[str, Array], HostScaling | None]:
    """Return the keys and the arrays that scale the sums, and what the host does where no job can."""
    result = operator.outputs[0]
    x_scale, x_zero = quantisation(sums.x)
    out_scale, out_zero = quantisation(result)
    _check_weights(operator, sums)
    low, high = clamp_of(activation(given), result)
    keys: Keys = {"x_zero": x_zero, "w_zero": sums.weights.zeros[0]}
    ratios = [x_scale * w_scale / out_scale for w_scale in sums.weights.scales]
    largest = sums.largest()
    is_wide = _has_wide_accumulator(given, sums)
    if sums.x.type_name == "int16" and (x_zero or out_zero or keys["w_zero"]):
        raise JobError("it has 16-bit activations and a zero point")
    if is_wide:
        keys["acc_bits"] = accumulator_bits(int(largest.max()))
        if (largest * np.array(ratios)).max() > INT32_MAX:
            raise JobError("its factor is so large that TFLite's own result may wrap at 32 bits")

    if operator.kind == "FULLY_CONNECTED":  # whose kernel scales in float64
        if sums.x.type_name == "int16":  # no multiplier of 31 bits is right at so many ties, so the job scales by 1
            keys |= {"requant": "floor", "out_dtype": "int64" if keys.get("acc_bits", 32) > 32 else "int32"}
            return keys, {}, HostScaling(np.array(ratios), out_zero, (low, high))
        keys["requant"] = "half_away"
        factors = [fitted_multiplier(ratio, max(high - out_zero, out_zero - low)) for ratio in ratios]
    elif is_wide:
        keys["requant"] = "half_up"
        factors = [shortened(multiplier_and_shift(ratio)) for ratio in ratios]
    else:
        keys["requant"] = "double"
        factors = [multiplier_and_shift(ratio) for ratio in ratios]
    multipliers = np.array([factor.multiplier for factor in factors], np.int32)
    shifts = np.array([factor.shift for factor in factors], np.int32)
    if not is_wide:
        for most, shift in np.broadcast(largest, shifts):
            check_headroom(int(most), int(shift))
    keys |= {"out_zero": out_zero, "clamp": (low, high)}
    if len(factors) == 1:
        return keys | factors[0]._asdict(), {}, None
    return keys | {"per_channel": True}, {"multiplier": multipliers, "shift": shifts}, None


def _check_weights(operator: Operator, sums: Sums) -> None:
    """Refuse a quantisation that LiteRT's kernel would not honour."""
    weights = sums.weights
    is_product = operator.kind == "BATCH_MATMUL"
    if len(weights.scales) not in (1, sums.channels) or len(set(weights.zeros)) != 1:
        raise JobError("its filter has neither one scale nor one for each channel, or several zero points")
    if sums.x.type_name != "uint8" and weights.zeros[0] and not is_product:
        raise JobError(f"its {weights.type_name} filter has a zero point")
    if (sums.x.type_name == "uint8" or is_product) and len(weights.scales) > 1:
        raise JobError(f"its {weights.type_name} filter has several scales, and LiteRT takes one")


def _has_wide_accumulator(given: Options, sums: Sums) -> bool:
    """Return whether LiteRT adds in 64 bits. With 16-bit activations it does, unless the bias is int32."""
    if sums.x.type_name != "int16":
        return False
    if sums.bias is not None:
        return bool(sums.bias.dtype == np.int64)
    return bool(getattr(given, "quantizedBiasType", None) != schema.TensorType.INT32)
