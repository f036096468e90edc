"""Builds, `--resume` and clusters see each file that matters, wherever it lies."""

import os
import subprocess
import sys

from convdv.config.sim_config import SimConfig
from convdv.run.digests import adapter_data_digest, design_digest, imports_digest
from system.simulators.designs import write

ADAPTER = """
from pathlib import Path
from convdv import StreamingDevice
from stale_kit.widths import WIDTH

HERE = Path(__file__).parent

class Block(StreamingDevice):
    top, sources = "block", ["block.v"]
    limits = {"op": ["conv_fprop"], "dtype": ["int8"]}

    async def reset(self):
        import stale_late

    async def run(self, job, inputs, pauses):
        return {"out": [HERE / "gain.csv", HERE / "tables" / f"bank{job.k}.npy"]}
"""


def test_the_digests_follow_what_the_design_and_the_adapter_read(tmp_path):
    read = {
        "far/inner.vh": "",
        "far/rom.hex": "",
        "stale_kit/widths.py": "from .base import WIDTH\n",
        "stale_kit/base.py": "WIDTH = 8\n",
        "stale_late.py": "",
        "gain.csv": "",
        "tables/bank3.npy": "",
    }
    unread = dict.fromkeys(["notes.txt", "plot.py", "out/bank3.npy", "far/unused.vh"], "")
    outer = '`include "$HERE/far/inner.vh"\ninitial $readmemh("$HERE/far/rom.hex", rom);'
    design = {"block.py": ADAPTER, "block.v": '`include "$HERE/far/outer.vh"', "far/outer.vh": outer}
    write(tmp_path, design | read | unread)
    sim_config = SimConfig(device=tmp_path / "block.py")

    def digests():
        return [digest(sim_config) for digest in (design_digest, imports_digest, adapter_data_digest)]

    for name, text in (read | unread).items():
        before = digests()
        (tmp_path / name).write_text(f"{text}\n")
        assert (digests() != before) == (name in read), name


def test_an_edit_within_a_second_is_not_hidden_by_bytecode(tmp_path):
    program = "import pathlib, convdv.device.adapter as a; print(a.adapter_module(pathlib.Path.cwd() / 'own.py').BOTH)"
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    for number in (1, 2):
        files = {"own.py": f"from kit.part import PART\nBOTH = PART, {number}", "kit/part.py": f"PART = {number}"}
        write(tmp_path, files)
        for name in files:
            os.utime(tmp_path / name, (1e9, 1e9))
        said = subprocess.check_output(
            [sys.executable, "-P", "-c", program], cwd=tmp_path, env=environment, text=True, timeout=60
        )
        assert said == f"({number}, {number})\n"
