"""Bugs to plant in a copy of the RTL."""

import shutil
from typing import NamedTuple

from commands import CHECKOUT


class Bug(NamedTuple):
    file: str
    right: str
    wrong: str
    says: str  # a pattern that the failure's first line must match
    test: str = "conv_fprop"


BUGS = {
    "sign_extension": Bug(
        "array/processing_element.sv",
        "32'($signed(b[8*i+:8]))",
        "32'(b[8*i+:8])",
        r"[\d,]+ of [\d,]+ outputs differ",
    ),
    "swapped_lanes": Bug(
        "transpose/transposer.sv",
        "+ within_pixel;",
        "+ (piece_i.channels >= 4 && within_pixel inside {1, 2} ? 3 - within_pixel : within_pixel);",
        r"[\d,]+ of [\d,]+ outputs differ",
    ),
    "stray_write": Bug(
        "store/beat_packer.sv",
        "addr_o   <= beat_addr;",
        "addr_o   <= beat_addr ^ {tag_i.ends_launch, 20'd0};",
        r"stray write to 0x[0-9a-f]{8} \(far from every tensor\) at cycle \d",
    ),
    "hang": Bug(
        "store/burst_writer.sv",
        "beats_valid && unsent_q != 0;",
        "beats_valid && unsent_q > 1;",
        r"hang.*waits? for data",
    ),
}


def plant(name, folder):
    bug, rtl = BUGS[name], folder / "rtl"
    shutil.copytree(CHECKOUT / "rtl", rtl)
    source = (rtl / bug.file).read_text()
    assert source.count(bug.right) == 1, f"{bug.file} no longer holds the line that {name} replaces"
    (rtl / bug.file).write_text(source.replace(bug.right, bug.wrong))
    return rtl
