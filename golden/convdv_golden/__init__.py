"""A bit-exact NumPy model of convolution, pooling and transposition, with its job files and layouts."""

from .bound import error_bound
from .compare import ErrorNorms, error_norms, mismatches, outside_bound, ulp_distance
from .errors import JobError
from .files import JobFile, load_job, read_job, save_job
from .formats import DType, convert, decode, encode
from .job import Job, Op
from .layouts import Layout, Role, TensorSpec, byte_roles, element_offset, pack, unpack
from .model import compute
from .operations import (
    avg_pool,
    avg_pool_backward,
    conv_dgrad,
    conv_fprop,
    conv_wgrad,
    max_pool,
    max_pool_backward,
    transpose_backward,
    transpose_forward,
)
from .scaling import epilogue
from .stimulus import DATA_STYLES, random_inputs
from .validate import job_keys, make_job

__all__ = [
    "DATA_STYLES",
    "DType",
    "ErrorNorms",
    "Job",
    "JobError",
    "JobFile",
    "Layout",
    "Op",
    "Role",
    "TensorSpec",
    "avg_pool",
    "avg_pool_backward",
    "byte_roles",
    "compute",
    "conv_dgrad",
    "conv_fprop",
    "conv_wgrad",
    "convert",
    "decode",
    "element_offset",
    "encode",
    "epilogue",
    "error_bound",
    "error_norms",
    "job_keys",
    "load_job",
    "make_job",
    "max_pool",
    "max_pool_backward",
    "mismatches",
    "outside_bound",
    "pack",
    "random_inputs",
    "read_job",
    "save_job",
    "transpose_backward",
    "transpose_forward",
    "ulp_distance",
    "unpack",
]
