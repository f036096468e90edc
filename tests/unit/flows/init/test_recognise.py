"""What `convdv init` makes of the names of ports."""

import re

import pytest

from convdv.core.modules import Module, ModulePort
from convdv.design.description import Design
from convdv.flows.init.declarations import declaration_lines
from convdv.flows.init.pin_uses import PinUses
from convdv.flows.init.recognise import recognise
from convdv.flows.init.vhdl_pin_uses import vhdl_pin_uses


def ports_in(text):
    """Ports such as `<a`, an input, and `>b:8`, an output of 8 bits."""
    fields = re.findall(r"([<>])(\w+):?(\d*)", text)
    return [ModulePort(name, "input" if way == "<" else "output", int(bits or 1)) for way, name, bits in fields]


def found_in(text):
    return recognise(ports_in(text), PinUses())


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


@pytest.mark.parametrize("prefix", ["s00_axis", "s_0_axis", "in0"])
def test_a_prefix_is_spelt_as_in_the_ports(prefix):
    assert [stream.prefix for stream in found_in(f"<{prefix}_tvalid <{prefix}_tdata:8").streams] == [prefix]


@pytest.mark.parametrize(
    ("ports", "option"),
    [
        ("<ACLK <PCLK <S_PSEL <S_PENABLE <S_PWRITE <S_PADDR:8 <S_PWDATA:32", 'clock="PCLK"'),
        ("<clk <m_a_clk <m_b_clk >m_b_tvalid >m_b_tdata:8", 'clock="m_b_clk"'),
        ("<s_clk <s_other_clk <s_axis_tvalid <s_axis_tdata:8", None),
    ],
)
def test_a_port_gets_the_clock_that_is_named_for_it(ports, option):
    lines = "\n".join(declaration_lines(Module("top", ports_in(ports), {}), found_in(ports)))
    assert re.findall(r'clock="\w+"', lines) == ([option] if option else [])


def test_a_vhdl_reset_may_set_a_state_and_an_enable_is_no_reset(tmp_path):
    (tmp_path / "e.vhd").write_text(
        """entity e is port (c, r, enable : in bit); end;
        architecture a of e is begin process (c) begin if rising_edge(c) then
          if r = '0' then state <= idle; count <= 0;
          elsif enable = '1' then state <= next_state; end if;
          if enable = '1' then valid <= '1'; a <= b; d <= f; else valid <= '0'; a <= 0; end if;
        end if; end process; end;"""
    )
    assert list(vhdl_pin_uses(Design("e", (tmp_path / "e.vhd",), (), {}, (), False)).reset_levels) == [("r", True)]
