"""What is hidden from GHDL. It must never be an architecture that VHDL's rules could bind."""

import re

import pytest

from convdv.design.vhdl.unused import used_code

FIFO = """entity fifo is end;
library ieee; use ieee.numeric_std.all;
architecture small of fifo is begin end;
architecture large of fifo is begin end;
"""
TOP = "entity top is end; architecture a of top is begin u : entity work.fifo; end;"


def used(**files):
    found = used_code("top", {name: text.encode() for name, text in files.items()})
    return {name: text.decode() for name, text in found.items()}


def test_files_that_the_top_cannot_reach_are_left_out():
    bench = "entity bench is end; architecture a of bench is begin u : entity work.top; end;"
    assert list(used(bench=bench, top=TOP, fifo=FIFO)) == ["top", "fifo"]


def test_an_architecture_that_cannot_be_the_default_is_blanked_with_its_clauses():
    text = used(top=TOP, fifo=FIFO)["fifo"]
    assert [line.strip() for line in text.splitlines()] == ["entity fifo is end;", "", "", FIFO.splitlines()[-1]]


@pytest.mark.parametrize(
    "choice",
    [
        TOP.replace("fifo", "fifo ( -- why\n SMALL)"),
        TOP.replace("begin", "for all : fifo use entity work.fifo(small); begin"),
        TOP + "configuration c of fifo is for small end for; end;",
        TOP + "configuration c of fifo is -- what it is for\n for small end for; end;",
    ],
)
def test_an_architecture_that_is_chosen_stays(choice):
    assert used(top=choice, fifo=FIFO)["fifo"] == FIFO


@pytest.mark.parametrize(
    "other",
    [
        "architecture other of FIFO is begin end;",
        "architecture other of lib . fifo is begin end;",
        "-- the architecture most of\narchitecture other of fifo is begin end;",
        "entity spare is end; architecture \\the other\\ of fifo is begin end;",
        "entity spare is end; architecture other -- of spare\r of fifo is begin end;",
        "entity spare is end; architecture other of \\my fifo\\ is begin end;",
    ],
)
def test_an_architecture_in_another_file_stays(other):
    assert used(top=TOP, fifo=FIFO, other=other)["other"] == other


def test_entities_whose_extended_names_differ_in_case_keep_their_architectures():
    text = "architecture a of \\e\\ is begin end; architecture b of \\E\\ is begin end;"
    assert re.findall("architecture (.)", used(top=TOP, both=text)["both"]) == ["a", "b"]
