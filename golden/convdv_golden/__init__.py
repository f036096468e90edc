"""A bit-exact NumPy model of convolution, matrix products, pooling, addition and transposition, with its job files."""

from .errors import JobError, did_you_mean, located, shown
from .files.job_files import JobFile, load_job, load_tensors, read_job, save_job
from .files.tables import Table
from .jobs.additions import Additions, Option, Tensor
from .jobs.inputs import checked_inputs
from .jobs.job import ImageJob, Job, Op, Operation
from .jobs.keys import Key
from .jobs.making import edit_job, job_keys, make_job, with_additions
from .jobs.registry import known_keys, register_operation
from .jobs.results import compute, error_bound, exact_sums, float_bound, float_results, measure
from .jobs.stimulus import DATA_STYLES, random_inputs
from .networks.graph import Graph, Node, Step
from .networks.model import Binding, Layer, Model, ModelTensor
from .networks.reading import is_model_file, read_model
from .numbers.compare import ErrorNorms, error_norms, mismatches, outside_bound, ulp_distance
from .numbers.epilogue import epilogue
from .numbers.floats import Floats
from .numbers.formats import DType, FloatFormat, IntFormat, convert, decode, encode, register_format
from .numbers.requant import requantise
from .ops.add import AddJob, add
from .ops.conv import ConvJob, conv_dgrad, conv_fprop, conv_wgrad
from .ops.matmul import MatmulJob, matmul
from .ops.pool import PoolJob, avg_pool, avg_pool_backward, max_pool, max_pool_backward
from .ops.transpose import TransposeJob, transpose_backward, transpose_forward
from .ops.weighted import WeightedJob
from .tensors.layouts import Layout, Role, TensorSpec, byte_roles, element_offset, pack, unpack
from .tensors.windows import same_padding
from .values import suggestion

__all__ = [
    "DATA_STYLES",
    "AddJob",
    "Additions",
    "Binding",
    "ConvJob",
    "DType",
    "ErrorNorms",
    "FloatFormat",
    "Floats",
    "Graph",
    "ImageJob",
    "IntFormat",
    "Job",
    "JobError",
    "JobFile",
    "Key",
    "Layer",
    "Layout",
    "MatmulJob",
    "Model",
    "ModelTensor",
    "Node",
    "Op",
    "Operation",
    "Option",
    "PoolJob",
    "Role",
    "Step",
    "Table",
    "Tensor",
    "TensorSpec",
    "TransposeJob",
    "WeightedJob",
    "add",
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
    "edit_job",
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
    "matmul",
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
    "with_additions",
]
