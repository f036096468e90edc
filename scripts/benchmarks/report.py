"""Prints figures beside their targets."""

import math
import platform
import re
import subprocess
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import median

from convdv.tools.toolchain import cores, verilator

from .measure import Cost


def print_machine() -> None:
    """Print the processor, and the versions of the tools."""
    info = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.*)", info.read_text() if info.exists() else "", re.MULTILINE)
    print(f"{model[1] if model else platform.machine()}, {cores()} cores, {platform.system()}")
    packages = ", ".join(f"{name} {version(name)}" for name in ("cocotb", "pyuvm", "cocotbext-axi", "numpy"))
    print(f"Verilator {verilator().version}, {_compiler()}, Python {platform.python_version()}, {packages}")


def _compiler() -> str:
    def output(*command: str) -> str:
        return subprocess.check_output(command, env=verilator().environment, text=True).strip()

    rules = Path(output(str(verilator().path), "--getenv", "VERILATOR_ROOT")) / "include/verilated.mk"
    command = re.findall(r"^CXX *= *(.+)", rules.read_text(), re.MULTILINE)[0]
    return output(*command.split(), "--version").splitlines()[0]


def heading(title: str) -> None:
    """Print the head of a table of costs."""
    print(f"\n{title}\n{'':<44}{'cycles':>12}{'CPU s':>8}{'wall s':>8}{'cycles/CPU s':>14}{'peak MiB':>10}", flush=True)


def row(name: str, cost: Cost) -> None:
    """Print one cost. Other revisions read this line, as against.py does."""
    rate = cost.cycles / cost.cpu
    peak = "" if math.isnan(cost.peak_mib) else f"{cost.peak_mib:.0f}"
    print(f"  {name:<42}{cost.cycles:>12,.0f}{cost.cpu:>8.2f}{cost.wall:>8.2f}{rate:>14,.0f}{peak:>10}")


def rows(costs: Mapping[str, Cost]) -> None:
    """Print each cost under its name."""
    for name, cost in costs.items():
        row(name, cost)


def at_least(name: str, value: float, target: float) -> None:
    """Print a figure that should reach its target."""
    _verdict(name, value, f"at least {target:.3g}", value >= target)


def at_most(name: str, value: float, target: float) -> None:
    """Print a figure that should not pass its target."""
    _verdict(name, value, f"at most {target:.3g}", value <= target)


def metric(name: str, value: float) -> None:
    """Print a figure that has no target."""
    print(f"  {name}: {value:.3g}", flush=True)


def spread(name: str, values: Sequence[float]) -> None:
    """Print a figure's median and range over the rounds."""
    print(f"  {name}: {median(values):.3f} ({min(values):.3f} to {max(values):.3f} over the rounds)", flush=True)


def _verdict(name: str, value: float, target: str, met: bool) -> None:
    print(f"  {name}: {value:.3g} (target {target}: {'met' if met else 'MISSED'})", flush=True)
