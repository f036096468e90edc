"""The user's flags cannot weaken a check, wherever they stand."""

import re

import pytest

from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.design.sources import design_of

ADAPTER = """\
from convdv import MemoryMappedDevice

class Listed(MemoryMappedDevice):
    top, sources, configs = "top", ["outer.f"], {"default": {"Lanes": 2}}
    async def launch(self, job, addresses): ...
"""


def flags_of(folder, words):
    (folder / "device.py").write_text(ADAPTER)
    (folder / "top.sv").write_text("module top; endmodule")
    (folder / "outer.f").write_text("-f inner.f\ntop.sv")
    (folder / "inner.f").write_text(words)
    return design_of(SimConfig(device=folder / "device.py")).flags


@pytest.mark.parametrize(
    "words",
    [
        "--no-assert",
        "-noassert",
        "--no-assert-case",
        "--x-initial 0",
        "-x-assign fast",
        "+verilator+rand+reset+0",
        "-UCONVDV_TOP",
        "+define+FAST+CONVDV_SKIP_WIRE_WIDTHS",
        "-GLanes=4",
        "--prefix Vother",
    ],
)
def test_a_flag_that_weakens_a_check_is_refused(words, tmp_path):
    with pytest.raises(SetupError, match=f"remove {re.escape(words.split()[0])} from"):
        flags_of(tmp_path, words)


def test_what_convdv_decides_is_left_out_and_the_rest_stays(tmp_path):
    words = "--top-module other -top other --x-assign unique -DVERILATOR +define+__ICARUS__+A=1 -GDepth=3 --assert"
    assert flags_of(tmp_path, words) == ("+define+A=1", "-GDepth=3", "--assert")
