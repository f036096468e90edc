"""A bit-exact NumPy model of convolution, pooling, addition and transposition, with its job files and layouts."""

from . import ops as ops  # registers the built-in operations
from .arrays import checked_inputs
from .compare import ErrorNorms, error_norms, mismatches, outside_bound, ulp_distance
from .errors import JobError, did_you_mean, located
from .files import JobFile, load_job, load_tensors, read_job, save_job
from .floats import Floats, exact_sums, float_bound, float_results
from .formats import DType, FloatFormat, IntFormat, convert, decode, encode, register_format
from .graph import Graph, Node, Step
from .job import YIELDING_KEYS, Job, Op, Operation, register_operation
from .keys import Key, suggestion
from .layouts import Layout, Role, TensorSpec, byte_roles, element_offset, pack, unpack
from .model import compute, error_bound, measure
from .network import Binding, Layer, Model, ModelTensor
from .operations import (
    add,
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
from .options import Additions, Option, Tensor, additions_in_use, use_additions
from .readers import is_model_file, read_model
from .requant import requantise
from .scaling import epilogue
from .schema import Table, shown
from .stimulus import DATA_STYLES, random_inputs
from .validate import job_keys, known_keys, make_job
from .windows import same_padding

__all__ = [
    "DATA_STYLES",
    "YIELDING_KEYS",
    "Additions",
    "Binding",
    "DType",
    "ErrorNorms",
    "FloatFormat",
    "Floats",
    "Graph",
    "IntFormat",
    "Job",
    "JobError",
    "JobFile",
    "Key",
    "Layer",
    "Layout",
    "Model",
    "ModelTensor",
    "Node",
    "Op",
    "Operation",
    "Option",
    "Role",
    "Step",
    "Table",
    "Tensor",
    "TensorSpec",
    "add",
    "additions_in_use",
    "avg_pool",
    "avg_pool_backward",
    "byte_roles",
    "checked_inputs",
    "compute",
    "conv_dgrad",
    "conv_fprop",
    "conv_wgrad",
    "convert",
    "decode",
    "did_you_mean",
    "element_offset",
    "encode",
    "epilogue",
    "error_bound",
    "error_norms",
    "exact_sums",
    "float_bound",
    "float_results",
    "is_model_file",
    "job_keys",
    "known_keys",
    "load_job",
    "load_tensors",
    "located",
    "make_job",
    "max_pool",
    "max_pool_backward",
    "measure",
    "mismatches",
    "outside_bound",
    "pack",
    "random_inputs",
    "read_job",
    "read_model",
    "register_format",
    "register_operation",
    "requantise",
    "same_padding",
    "save_job",
    "shown",
    "suggestion",
    "transpose_backward",
    "transpose_forward",
    "ulp_distance",
    "unpack",
    "use_additions",
]
