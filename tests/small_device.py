"""A device that builds in seconds, with jobs and a plan for it. Its faults lie in its adapter, so one build serves."""

import numpy as np

from commands import CHECKOUT
from convdv_golden import compute, make_job, random_inputs

EXAMPLE = CHECKOUT / "examples/line_buffer"
DEVICE = ("--device=mine.py", f"--rtl={EXAMPLE}", "--no-debug")

KEYS = {"op": "conv_fprop", "n": 1, "c": 2, "k": 1, "size": [4, 4], "filter": 3, "dtype": "int8"}
JOB = make_job(**KEYS)
INPUTS = random_inputs(JOB, np.random.default_rng(0))
RESULT = compute(JOB, INPUTS)["out"]
WRONG_EXPECT = INPUTS | {"expect": RESULT + 1}

PLAN = """version = 1
[[feature]]
name = "all"
tests = ["*"]
[[suite.smoke.runs]]
tests = ["conv_fprop"]
configs = ["default"]
jobs = 3
"""


def write_adapter(folder, body="    pass\n"):
    """Write mine.py, with `body` in a subclass of the example's adapter, and return its path."""
    (folder / "line_buffer.py").write_text((EXAMPLE / "device.py").read_text())
    head = "import os, pathlib, sys, time\nimport convdv\nfrom line_buffer import LineBuffer\n"
    (folder / "mine.py").write_text(f"{head}class Mine(LineBuffer):\n{body}")
    return folder / "mine.py"
