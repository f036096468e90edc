"""The tests that a SystemRDL file brings. Here the file is changed, so that the sound RTL differs from it."""

import re

import pytest

from first_failure import first_failure
from system.drivers.engine import small_copy
from system.ports.designs import edit

ENABLES = "field { sw = rw; hw = r; } slots[3:0] = 0;"


@pytest.mark.parametrize("test", ["register_reset", "register_bits"])
def test_the_example_passes(tmp_path, test):
    assert first_failure(small_copy(tmp_path), test, tmp_path, count=2) == ""


@pytest.mark.parametrize(
    ("test", "old", "new", "says"),
    [
        ("register_reset", "lanes[7:0] = 2", "lanes[7:0] = 3", "after a reset, geometry.lanes reads 0x2 and not 0x3"),
        (
            "register_bits",
            "address[31:6]",
            "address[31:5]",
            "after a write of 0x20, ring.address reads 0x0 and not 0x1",
        ),
        (
            "register_bits",
            ENABLES,
            ENABLES.replace("rw; hw = r", "r; hw = r"),
            "interrupts.slots reads 0x1 and not 0x0",
        ),
    ],
)
def test_a_difference_names_the_field_and_its_line(tmp_path, test, old, new, says):
    adapter = small_copy(tmp_path)
    edit(tmp_path / "engine.rdl", old, new)
    summary = first_failure(adapter, test, tmp_path, count=1)
    assert says in summary
    line = int(re.search(r"engine\.rdl:(\d+)", summary)[1])
    assert new in (tmp_path / "engine.rdl").read_text().splitlines()[line - 1]
