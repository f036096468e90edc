"""Runs `verilator --lint-only -Wall` on conv_accel in every configuration."""

import logging
import subprocess
import sys
from pathlib import Path

from conv_accel_dv.configs import CONFIGS
from convdv.core.errors import SetupError
from convdv.tools.toolchain import verilator

CHECKOUT = Path(__file__).resolve().parent.parent


def is_clean(config: str) -> bool:
    tool = verilator()
    command = [
        str(tool.path),
        "--lint-only",
        "-Wall",
        "--quiet",
        "--top-module",
        "conv_accel",
        "-F",
        "rtl/conv_accel.f",
    ]
    command += [f"-G{name}={value}" for name, value in CONFIGS[config].parameters.items()]
    clean = subprocess.run(command, cwd=CHECKOUT, env=tool.environment, check=False).returncode == 0
    print(f"{config}: {'clean' if clean else 'FAILED'}", flush=True)
    return clean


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
