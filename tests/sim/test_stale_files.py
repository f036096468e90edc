"""Builds, `--resume` and clusters see each file that matters, wherever it lies."""

import os
import subprocess
import sys

import pytest

from convdv.config.sim_config import SimConfig
from convdv.design.snapshot import take_snapshot
from convdv.run.digests import adapter_data_digest, design_digest, imports_digest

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


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.replace("@", str(folder)))


@pytest.mark.parametrize(
    ("source", "flags", "names"),
    [
        ('`include "@/far/outer.vh"', [], {"outer.vh", "inner.vh", "deep.vh"}),
        ('// `include "@/far/outer.vh"', [], set()),
        ("`include `HEADER", ['+define+HEADER="@/far/inner.vh"'], {"inner.vh", "deep.vh"}),
        ('`define IN(name) `"@/far/name.vh`"\n`include `IN(deep)', [], {"deep.vh"}),
        ("", ["@/far/libmac.a"], {"libmac.a"}),
        ("", ["-LDFLAGS", "-L@/far -lmac -lm"], {"libmac.a"}),
        ('#include "mac.h"', ["-CFLAGS", "-O2 -I@/far"], {"mac.h"}),
    ],
)
def test_files_outside_the_snapshot_are_found(source, flags, names, tmp_path):
    far = {"outer.vh": '`include "@/far/inner.vh"', "inner.vh": '`include "deep.vh"'}
    far |= dict.fromkeys(["deep.vh", "unused.vh", "libmac.a", "mac.h"], "")
    write(tmp_path, {"top.v": source} | {f"far/{name}": text for name, text in far.items()})
    snapshot = take_snapshot([tmp_path / "top.v"], [flag.replace("@", str(tmp_path)) for flag in flags])
    assert {file.name for file in snapshot.outside} == names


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
    outer = '`include "@/far/inner.vh"\ninitial $readmemh("@/far/rom.hex", rom);'
    design = {"block.py": ADAPTER, "block.v": '`include "@/far/outer.vh"', "far/outer.vh": outer}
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
        said = subprocess.check_output([sys.executable, "-P", "-c", program], cwd=tmp_path, env=environment, text=True)
        assert said == f"({number}, {number})\n"
