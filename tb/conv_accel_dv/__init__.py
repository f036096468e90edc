"""The adapter of conv_accel, the accelerator in `rtl/`. It is a plug-in, and uses only the framework's public names.

device.py   the adapter, with configs.py, limits.py, coverage.py, plan.toml and waivers.toml
tests.py    the tests that only this device has, with speed.py
planner/    turns a job into launches
cycles/     predicts a launch's cycles, which the planner chooses by
driver/     describes a launch, and writes it to the registers
scenarios/  resets, errors, races and illegal set-ups
probes/     shows the debugger the device's inside
proofs/     what `convdv prove` proves
"""

from .device import ConvAccel

__all__ = ["ConvAccel"]
