"""What `convdv init` makes of the names of ports."""

import re

import pytest

from convdv.core.modules import ModulePort
from convdv.flows.init.recognise import recognise


def found_in(text):
    """Ports such as `<a`, an input, and `>b:8`, an output of 8 bits."""
    fields = re.findall(r"([<>])(\w+):?(\d*)", text)
    return recognise(
        [ModulePort(name, "input" if way == "<" else "output", int(bits or 1)) for way, name, bits in fields]
    )


@pytest.mark.parametrize(
    ("names", "is_low"),
    [("rst_n aresetn rstn rst_ni PRESETn nRST i_rst_n ap_rst_n RSTB resetN", True), ("rst RESET rst_i areset", False)],
)
def test_a_reset_has_its_polarity(names, is_low):
    assert [reset.is_low for reset in found_in(f"<{' <'.join(names.split())}").resets] == [is_low] * len(names.split())


def test_only_clocks_are_taken_for_clocks():
    found = found_in("<m_axis_aclk <clk_en <CLK >clk_o <first <preset_value:8")
    assert ([clock.name for clock in found.clocks], found.resets) == (["CLK", "m_axis_aclk"], [])


@pytest.mark.parametrize(
    ("ports", "buses"),
    [
        ("<in0_V_TDATA:8 <in0_V_TVALID >in0_V_TREADY", {"input stream": "data valid ready"}),
        (
            "<data_in:8 <valid_in >ready_out >data_out:8 >valid_out <ready_in",
            {"input stream": "data valid ready", "output stream": "data valid ready"},
        ),
        (">io_out_bits:8 >io_out_valid <io_out_ready", {"output stream": "data valid ready"}),
        ("<iPixelData:8 <iPixelValid >sum:32 >sum_vld", {"input stream": "data valid", "output stream": "data valid"}),
        (">x_address0:8 >x_ce0 <x_q0:8", {"SRAM port": "addr req rdata"}),
        (">mem_addr:8 >mem_rd_en >mem_wr_en <mem_rd_data:8 >mem_wr_data:8", {"SRAM port": "addr re we rdata wdata"}),
        (
            "<s_aw_valid >s_aw_ready <s_aw_addr:8 <s_w_valid >s_w_ready <s_w_data:32",
            {"AXI4-Lite registers": "awvalid awready awaddr wvalid wready wdata"},
        ),
        ("<valid <a:8 <b:8 >count:8", {}),
    ],
)
def test_the_usual_names_are_recognised(ports, buses):
    found = {bus.kind.naming.title: set(bus.signals) for bus in (*found_in(ports).buses, *found_in(ports).streams)}
    assert found == {name: set(roles.split()) for name, roles in buses.items()}
