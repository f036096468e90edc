"""What stands around a device in the simulator: clock, reset, memory and watchdog, and the wrapper that holds them."""

from pathlib import Path

from convdv.ports import builtin

_HERE = Path(__file__).parent
_CORE = ("pkg", "clock", "waves", "unknowns", "job", "handshake_checker", "watchdog", "bare_harness")

HARNESS_SOURCES = (
    *(_HERE / f"convdv_{name}.sv" for name in _CORE),
    _HERE / "convdv_harness_body.svh",
    *builtin.HDL,
)
"""The HDL of the harness and of all built-in ports."""

MEMORY_SOURCE = _HERE / "memory/convdv_regions.cpp"
"""The C++ that holds the memory's bytes."""

WAVES_SOURCES = (_HERE / "convdv_waves.sv", _HERE / "convdv_bind_waves.sv")
"""The HDL that writes the waves of a device without the harness."""
