"""What `convdv init` makes of the names of ports."""

import re

import pytest

from convdv.core.modules import ModulePort
from convdv.flows.init.pin_uses import PinUses
from convdv.flows.init.recognise import recognise


def found_in(text):
    """Ports such as `<a`, an input, and `>b:8`, an output of 8 bits."""
    fields = re.findall(r"([<>])(\w+):?(\d*)", text)
    return recognise(
        [ModulePort(name, "input" if way == "<" else "output", int(bits or 1)) for way, name, bits in fields], PinUses()
    )


@pytest.mark.parametrize(
    ("names", "is_low"),
    [
        ("rst_n aresetn rstn rst_ni PRESETn nRST i_rst_n ap_rst_n RSTB resetN reset_", True),
        ("rst RESET rst_i areset", False),
    ],
)
def test_a_reset_has_its_polarity(names, is_low):
    assert [reset.is_low for reset in found_in(f"<{' <'.join(names.split())}").resets] == [is_low] * len(names.split())


def test_a_bus_goes_before_a_word_in_its_prefix():
    found = found_in(
        ">rst_awvalid <rst_awready >rst_awaddr:32 >rst_wvalid <rst_wready >rst_wdata:32 <rst_tvalid <rst_tdata:8"
    )
    assert (len(found.buses), len(found.streams), found.resets) == (1, 1, [])


def test_only_clocks_are_taken_for_clocks():
    found = found_in("<m_axis_aclk <clk_ovr_on <disable_clock_gating <clk_en <CLK >clk_o <first <preset_value:8")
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
        (">out_addr:8 >out_data:8 >out_wr_en", {"SRAM port": "addr wdata we"}),
        (">y_address0:8 >y_ce0 >y_we0 >y_d0:8", {"SRAM port": "addr req we wdata"}),
        (">res_wr_addr:8 >res_wr_data:8 >res_wr_en", {"SRAM port": "addr wdata req"}),
        (">x_Addr_A:32 >x_EN_A >x_WEN_A:4 >x_Din_A:32 <x_Dout_A:32", {"SRAM port": "addr req we wdata rdata"}),
        ("<s_valid >s_ready <sa_data:8 <sb_data:8", {"input stream": "data valid ready sb_data"}),
        ("<s_valid <s_data:8 <s_data1:8 <s_enable", {"input stream": "data valid data_1"}),
        ("<x_dout:8 <x_empty_n >x_read", {"input stream": "data valid ready"}),
        ("<ap_start >ap_done >ap_idle >ap_ready", {"HLS handshake": "start done idle ready"}),
        ("<start >done", {}),
        (
            ">m_ar_arvalid <m_ar_arready >m_ar_araddr:32 <m_r_rvalid <m_r_rdata:32",
            {"AXI4 manager": "arvalid arready araddr rvalid rdata"},
        ),
        (
            ">m_w_awvalid <m_w_awready >m_w_awaddr:32 >m_w_wvalid <m_w_wready >m_w_wdata:32",
            {"AXI4 manager": "awvalid awready awaddr wvalid wready wdata"},
        ),
        (
            "<s_awvalid >s_awready <s_awaddr:8 <s_awlen:8 <s_wvalid >s_wready <s_wdata:32",
            {"AXI4 subordinate": "awvalid awready awaddr awlen wvalid wready wdata"},
        ),
        (">cyc_o >stb_o >adr_o:32 <dat_i:32 <ack_i", {"Wishbone manager": "cyc stb addr rdata ack"}),
        ("<wbs_stb_i <wbs_adr_i:32 <wbs_dat_i:32 >wbs_ack_o", {"Wishbone registers": "stb addr wdata ack"}),
        (
            ">avm_address:32 >avm_read <avm_readdata:32 <avm_waitrequest",
            {"Avalon-MM host": "addr read rdata waitrequest"},
        ),
        ("<address:4 <write_n <writedata:32 <chipselect", {"Avalon-MM registers": "addr write wdata chipselect"}),
        (
            "<HTRANS:2 <HWRITE <HADDR:32 <HWDATA:32 >HREADYOUT",
            {"AHB-Lite registers": "htrans hwrite haddr hwdata hreadyout"},
        ),
        (
            "<periph_req >periph_gnt <periph_add:32 <periph_wen <periph_data:32",
            {"request/grant registers": "req gnt addr we wdata"},
        ),
        ("<valid <a:8 <b:8 >count:8", {}),
    ],
)
def test_the_usual_names_are_recognised(ports, buses):
    found = {bus.kind.naming.title: set(bus.signals) for bus in (*found_in(ports).buses, *found_in(ports).streams)}
    assert found == {name: set(roles.split()) for name, roles in buses.items()}
