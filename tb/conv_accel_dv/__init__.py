"""The adapter of conv_accel, the accelerator in `rtl/`."""

from .device import ConvAccel

__all__ = ["ConvAccel"]
