"""Generates the top module that puts a device between the harness and the HDL of its ports."""

import textwrap
from collections.abc import Mapping

from convdv.core.modules import Module, ModulePort
from convdv.device.base import Device, ports_of
from convdv.ports.pins import ClockPin
from convdv.ports.wiring import MAIN_CLOCK, MAIN_RESET, Wrapper, instance_lines, wire_of

DEVICE_INSTANCE = "u_device"
HOST_DONE = "bench_done"
"""Python pulses this signal at the end of a job, in a device that has no `DonePin`."""

# For a device that declares no start: high from the beginning of a job, or from a reset, until the launch runs.
_JOB_BEGINS = (
    "u_harness.u_watchdog.armed && u_harness.u_job.cycles == 0"
    " && (u_harness.u_job.launches == 0 || !u_harness.u_job.busy_q)"
)


def simulated_top(device: Device) -> str:
    """Return the name of the module that the simulator runs: the adapter's `top`, or the wrapper around that."""
    return f"{device.top}_bench" if ports_of(device).needs_wrapper else device.top


def wrapper_text(device: Device, module: Module, parameters: Mapping[str, object]) -> str:
    """Return the wrapper's SystemVerilog, or raise SetupError for a declaration that does not fit the module.

    Args:
        device: The adapter, which declares the ports.
        module: Its top module, elaborated with the parameters.
        parameters: Their values, as Verilog.
    """
    ports = ports_of(device)
    wrapper = Wrapper(module, type(device).__name__, engine_drives_clocks=ports.uses_engine)
    wrapper.assign("clock", wrapper.port("clock", device.clock, "input", is_bit=True), MAIN_CLOCK)
    # Clocks come first, since a bus may run on one.
    for name, port in sorted(ports.declared.items(), key=lambda item: not isinstance(item[1], ClockPin)):
        port.wire(name, wrapper)
    for name, port in ports.declared.items():
        port.check_leftovers(name, wrapper)

    lines = [f"logic {MAIN_CLOCK}, {MAIN_RESET};"]
    for module_port in module.ports:
        lines += _declaration(module_port, wrapper)
    start, done = "1'b0", "1'b0"
    if ports.has_launches:
        start = " || ".join(wrapper.starts) or _JOB_BEGINS
        done = wrapper.done or HOST_DONE
        if not wrapper.done:
            lines.append(f"logic {HOST_DONE}  /*verilator public_flat_rw*/ = 1'b0;")
    device_pins = {wire_of(module_port): wire_of(module_port) for module_port in module.ports}
    harness_pins = {"clk_o": MAIN_CLOCK, "rst_no": MAIN_RESET, "rst_o": "", "start_i": start, "done_i": done}
    lines += ["", *instance_lines(module.name, parameters, DEVICE_INSTANCE, device_pins)]
    lines += ["", *wrapper.lines]
    lines += ["", *instance_lines("convdv_bare_harness", {}, "u_harness", harness_pins)]

    heading = f"// convdv writes this for each build, from the ports that {type(device).__name__} declares."
    body = textwrap.indent("\n".join(lines), "  ")
    return f"{heading}\n// verilator coverage_off\nmodule {simulated_top(device)};\n{body}\nendmodule\n"


def _declaration(port: ModulePort, wrapper: Wrapper) -> list[str]:
    """Return the lines that declare a port's wire. Python can read all but a bus's, and drives the free inputs."""
    kind = "wire" if port.direction == "inout" else "logic"
    vector = f"[{port.width - 1}:0] " if port.width > 1 else ""
    line = f"{kind} {vector}{wire_of(port)}{port.unpacked}"
    if port.name in wrapper.bus_signals:
        return [f"{line};"]
    if port.direction == "output" or port.name in wrapper.drivers:
        return [f"{line} /*verilator public_flat_rd*/;"]
    line += " /*verilator public_flat_rw*/"
    if port.direction == "inout":
        return [f"{line};"]
    if not port.unpacked:
        return [f"{line} = '0;"]
    # Icarus reads no '{default: '0}.
    axes = [f"bench_i{axis}" for axis in range(port.unpacked.count("["))]
    element = wire_of(port) + "".join(f"[{axis}]" for axis in axes)
    return [f"{line};", f"initial foreach ({wire_of(port)}[{', '.join(axes)}]) {element} = '0;"]
