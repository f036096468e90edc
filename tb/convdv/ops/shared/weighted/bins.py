"""The coverage of the result types, the epilogue and the accumulator of weighted sums."""

from convdv.core.coverpoints import Coverpoint
from convdv.coverage.common_bins import by_key, of_job, with_keys
from convdv.ops.shared import quantised_bins as quantised
from convdv_golden import DType, WeightedJob


def _has_whole_epilogue(job: WeightedJob) -> bool:
    return job.alpha != 1 and job.beta != 0 and job.bias and job.relu


OUT_TYPE = Coverpoint("out_dtype", by_key("out_dtype", DType))
EPILOGUE = Coverpoint(
    "epilogue",
    {
        "plain": with_keys(alpha=1, beta=0, bias=False, relu=False),
        "alpha": of_job(WeightedJob, lambda job: job.alpha != 1, alpha=2),
        "beta": of_job(WeightedJob, lambda job: job.beta, beta=-1),
        "bias": with_keys(bias=True),
        "relu": with_keys(relu=True),
        "all_of_them": of_job(WeightedJob, _has_whole_epilogue, alpha=2, beta=1, bias=True, relu=True),
    },
)
ACC_BITS = Coverpoint(
    "acc_bits",
    {
        "under_32": quantised.between("acc_bits", 2, 31),
        "32": quantised.between("acc_bits", 32, 32),
        "over_32": quantised.between("acc_bits", 33, 64),
    },
)
OF_QUANTISED_KEYS = (*quantised.OF_REQUANTISED_SUMS, quantised.zero_point("w_zero"), ACC_BITS)
COVERPOINTS = (OUT_TYPE, EPILOGUE, *OF_QUANTISED_KEYS, *quantised.WIDTHS.values(), quantised.RESULT)


def lacks_out_type(op: str, dtype: str, out_dtype: str) -> bool:
    """Return whether no job turns the one type into the other without `requant`."""
    if dtype == "int8":
        return out_dtype not in ("int32", "int8", "float32")
    return out_dtype in ("int32", "int8")


def lacks_corner(op: str, out_dtype: str, corner: str) -> bool:
    """Return whether no result of a type is such a corner."""
    saturates = out_dtype in ("e4m3", "e5m2")
    return out_dtype in ("int8", "int32") or (saturates and corner == "infinity")
