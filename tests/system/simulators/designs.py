"""Small designs, and helpers that write them."""

import shutil
from pathlib import Path

from commands import CHECKOUT
from convdv.simulators.interface import BuildSpec

MODULE = """\
`include "offset.svh"
module answer #(parameter int Value = 1) (output int value_o);
  assign value_o = Value + `OFFSET;
endmodule
"""
MAIN = """\
#include <cstdio>
#include "Vtop.h"
int main() { Vtop top; top.eval(); std::printf("%d", top.value_o); }
"""


def write_design(folder: Path) -> BuildSpec:
    (folder / "headers").mkdir(parents=True)
    (folder / "headers/offset.svh").write_text("`define OFFSET 40\n")
    (folder / "the answer.sv").write_text(MODULE)
    (folder / "main.cpp").write_text(MAIN)
    flags = (f"+incdir+{folder / 'headers'}",)
    return BuildSpec("answer", (folder / "the answer.sv",), {"Value": 2}, flags, main=folder / "main.cpp")


def append(path: Path, text: str) -> None:
    path.write_text(path.read_text() + text)


def write(folder, files):
    """Write texts by their relative names, with the folder's path in place of each "$HERE", and return the folder."""
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.replace("$HERE", str(folder)))
    return folder


def line_buffer_with(folder, more=""):
    """Copy the line buffer, whose one parameter is MaxWidth, and return an adapter with more lines in its class."""
    example = CHECKOUT / "examples/line_buffer"
    shutil.copy(example / "line_buffer_conv.v", folder)
    text = (example / "device.py").read_text()
    (folder / "mine.py").write_text(text.replace("    rst = ResetPin", f"{more}\n    rst = ResetPin"))
    return folder / "mine.py"
