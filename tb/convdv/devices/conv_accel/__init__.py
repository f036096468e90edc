"""The adapter of conv_accel, the accelerator in `rtl/`."""
