"""The bench's main loop skips VPI phases while Python sleeps. A build for waves has cocotb's, which skips none."""

import pytest

from commands import convdv, entries


@pytest.mark.slow
@pytest.mark.parametrize("memory", ["hdl", "python"])
def test_both_loops_give_the_same_cycles_and_traffic(memory, tmp_path):
    # Strided dgrad takes several launches, so its cycles include the time that Python takes to answer an interrupt.
    test = ("sim", "conv_dgrad", "--config=tiny", "--count=6", f"--memory={memory}")
    assert convdv(*test, "--out", tmp_path / "ours").status == 0
    assert convdv(*test, "--waves", "--out", tmp_path / "cocotb").status == 0
    assert entries(tmp_path / "ours") == entries(tmp_path / "cocotb")
    assert any(entry["launches"] > 1 for entry in entries(tmp_path / "ours"))
