"""Convolution: forward (fprop), and the gradients of its input (dgrad) and its filter (wgrad)."""

from .job import ConvJob
from .on_arrays import conv_dgrad, conv_fprop, conv_wgrad
from .operations import Dgrad, Fprop, Wgrad

__all__ = ["ConvJob", "Dgrad", "Fprop", "Wgrad", "conv_dgrad", "conv_fprop", "conv_wgrad"]
