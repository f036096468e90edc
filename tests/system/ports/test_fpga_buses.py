"""Wishbone, Avalon, AHB, request/grant, AXI4 and HCI: a sound device passes, and each broken one fails."""

import re
from pathlib import Path

import pytest

from first_failure import first_failure

HERE = Path(__file__).parent
REGISTER_BUSES = ("wishbone", "pipelined", "avalon", "fixed", "ahb", "obi", "axi")
CLASSIC, PIPELINED, AVALON, BURSTS, HCI = range(5)
DEVICES = [*(("scratchpad", bus) for bus in REGISTER_BUSES), *(("mover", bus) for bus in range(5))]


@pytest.fixture
def run(tmp_path, monkeypatch):
    def failure_of(device, bus, fault, test=None, **settings):
        monkeypatch.setenv("BUS", str(bus))
        monkeypatch.setenv("FAULT", str(fault))
        test = test or {"scratchpad": "pool_avg", "mover": "pool_max"}[device]
        return first_failure(HERE / f"{device}.py", test, tmp_path, 30, **settings)

    return failure_of


@pytest.mark.slow
@pytest.mark.parametrize(("device", "bus"), DEVICES)
def test_a_sound_device_passes(run, device, bus):
    assert run(device, bus, 0) == ""


@pytest.mark.nightly
@pytest.mark.parametrize(("device", "bus"), DEVICES)
@pytest.mark.parametrize("settings", [{"test": "reset_mid_job"}, {"sim": "icarus"}], ids=str)
def test_it_passes_with_resets_and_with_four_states(run, device, bus, settings):
    assert run(device, bus, 0, **settings) == ""


def nightly(*values):
    return pytest.param(*values, marks=pytest.mark.nightly)


BROKEN = [
    pytest.param("scratchpad", "wishbone", 1, "answers though no transfer waits"),
    nightly("scratchpad", "wishbone", 2, "answers though no transfer waits"),
    nightly("scratchpad", "wishbone", 6, "ACK is high together with ERR"),
    pytest.param("scratchpad", "pipelined", 1, "answers though no transfer waits"),
    pytest.param("scratchpad", "avalon", 1, "differ|the register holds"),
    nightly("scratchpad", "avalon", 2, "answers though|very cycle"),
    nightly("scratchpad", "avalon", 3, "in the very cycle in which its read is taken"),
    nightly("scratchpad", "fixed", 1, "the register holds"),
    pytest.param("scratchpad", "ahb", 1, "differ|the register holds|outside a transfer"),
    nightly("scratchpad", "ahb", 2, "differ|the register holds|outside a transfer"),
    nightly("scratchpad", "ahb", 7, "HREADYOUT is low or HRESP is high outside a transfer"),
    nightly("scratchpad", "ahb", 4, "ERROR must take two cycles"),
    nightly("scratchpad", "ahb", 5, "the register holds"),
    pytest.param("scratchpad", "obi", 1, "answers though|very cycle"),
    nightly("scratchpad", "obi", 2, "differ"),
    nightly("scratchpad", "obi", 3, "in the very cycle of its grant"),
    pytest.param("scratchpad", "axi", 1, "RLAST is 1 with"),
    nightly("scratchpad", "axi", 2, "BID is 0"),
    nightly("scratchpad", "axi", 3, "AXI4 B dropped valid"),
    nightly("scratchpad", "axi", 4, "RID is 0"),
    nightly("scratchpad", "axi", 5, "B is valid before a write's address and last data were both taken"),
    nightly("scratchpad", "axi", 6, "R is valid though no read is in flight"),
    pytest.param("mover", CLASSIC, 1, "Wishbone's request dropped valid|CYC fell"),
    nightly("mover", CLASSIC, 2, "STB is high while CYC is low"),
    pytest.param("mover", PIPELINED, 2, "CYC fell before the last ACK"),
    nightly("mover", PIPELINED, 4, "CYC fell before the last ACK|before Wishbone's last request"),
    nightly("mover", PIPELINED, 5, "last request had its answer"),
    pytest.param("mover", AVALON, 1, "Avalon's command dropped valid"),
    nightly("mover", AVALON, 2, "read and write are both high"),
    nightly("mover", AVALON, 3, "is no multiple of"),
    nightly("mover", BURSTS, 2, "burstcount is 0"),
    pytest.param("mover", BURSTS, 3, "burst of writes ends 1 beats early"),
    nightly("mover", HCI, 1, "HCI's request dropped valid"),
    pytest.param("mover", HCI, 2, "differ|hang"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("device", "bus", "fault", "says"), BROKEN)
def test_a_broken_device_fails(run, device, bus, fault, says):
    assert re.search(says, run(device, bus, fault))
