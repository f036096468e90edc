"""Runs `verilator --lint-only -Wall` on conv_accel in every configuration."""

import logging
import sys
from pathlib import Path

from conv_accel_dv.configs import CONFIGS
from convdv.core.errors import SetupError
from convdv.tools.runner import run_tool
from convdv.tools.toolchain import verilator

CHECKOUT = Path(__file__).resolve().parent.parent
_OPTIONS = "--lint-only -Wall --quiet --top-module conv_accel -F rtl/conv_accel.f"


def is_clean(config: str) -> bool:
    """Print what Verilator finds in one configuration, and return whether that is nothing."""
    tool = verilator()
    command = [str(tool.path), *_OPTIONS.split()]
    command += [f"-G{name}={value}" for name, value in CONFIGS[config].parameters.items()]
    finished = run_tool(command, CHECKOUT, environment=tool.environment)
    print(f"{finished.output}{config}: {'FAILED' if finished.status else 'clean'}", flush=True)
    return not finished.status


def main() -> int:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        failed = [config for config in CONFIGS if not is_clean(config)]
    except SetupError as error:
        print(error, file=sys.stderr)
        return 2
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
