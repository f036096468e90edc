"""The harness's SystemVerilog, for a device that reads and writes memory."""

from pathlib import Path

__all__ = ["CLOCK_PERIOD_PS", "HARNESS_SOURCES", "JOB_START_PREFIX", "STREAM_SOURCES", "WAVES_SOURCES"]

CLOCK_PERIOD_PS = 10_000
"""Rising edge number n, counted from 1, comes at n times this."""

JOB_START_PREFIX = "convdv: job starts at "
"""Starts the line that the simulator prints in cycle 0 of each job. The time in ps follows."""

WAVES_SOURCES = tuple(Path(__file__).parent / name for name in ("convdv_waves.sv", "convdv_bind_waves.sv"))
"""For a device without the harness."""

STREAM_SOURCES = (Path(__file__).with_name("convdv_stream_news.sv"),)
"""For a device that declares its streams."""

HARNESS_SOURCES: tuple[Path, ...] = tuple(
    Path(__file__).parent / name
    for name in (
        "convdv_pkg.sv",
        "convdv_clock.sv",
        "convdv_waves.sv",
        "convdv_unknowns.sv",
        "convdv_job.sv",
        "convdv_staller.sv",
        "convdv_words.sv",
        "convdv_read_port.sv",
        "convdv_write_port.sv",
        "convdv_single_port.sv",
        "convdv_subordinate.sv",
        "convdv_python_port.sv",
        "convdv_memory.sv",
        "convdv_handshake_checker.sv",
        "convdv_request_checker.sv",
        "convdv_response_checker.sv",
        "convdv_axi_checker.sv",
        "convdv_access_monitor.sv",
        "convdv_counters.sv",
        "convdv_watchdog.sv",
        "convdv_axi_widths.sv",
        "convdv_harness.sv",
        "convdv_axil_checker.sv",
        "convdv_host_gate.sv",
        "convdv_axil_host.sv",
        "convdv_apb_host.sv",
        "convdv_bare_harness.sv",
        "convdv_extra_clock.sv",
        "convdv_port_phase.sv",
        "convdv_axi_port.sv",
        "convdv_axi_attributes.sv",
        "convdv_word_port.sv",
        "convdv_sram_port.sv",
        "convdv_obi_port.sv",
        "convdv_tcdm_port.sv",
    )
)
