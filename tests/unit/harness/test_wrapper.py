"""The generated wrapper, and declarations that do not fit the top module."""

import re
from pathlib import Path

import pytest

from convdv import (
    ApbPort,
    AxiLitePort,
    ClockPin,
    DonePin,
    OutputStream,
    ResetPin,
    SetupError,
    SramPort,
    StreamingDevice,
)
from convdv.core.modules import Module, ModulePort
from convdv.harness.wrapper import wrapper_text

APB = "<psel <penable <pwrite <paddr:8 <pwdata:32 >prdata:32"


def wrapper(ports, **declarations):
    """Return the wrapper around ports such as `<a`, an input, and `>b:8`, an output of 8 bits."""
    fields = re.findall(r"([<>])(\w+):?(\d*)", f"<clk {ports}")
    listed = [ModulePort(name, "input" if way == "<" else "output", int(bits or 1)) for way, name, bits in fields]
    device = type("Block", (StreamingDevice,), {"top": "block", **declarations})("default", Path())
    return re.sub(r"\\(\w+) ", r"\1", wrapper_text(device, Module("block", listed, {}), {"Width": 8}))


def test_pins_stay_open_to_python_and_buses_do_not():
    text = wrapper(f"{APB} <mode:2 >busy", registers=ApbPort())
    assert "logic [1:0] mode /*verilator public_flat_rw*/ = '0;" in text
    assert "logic busy /*verilator public_flat_rd*/;" in text
    assert "logic psel;" in text
    assert "block #(.Width(8)) u_device" in text


def test_an_active_low_signal_is_inverted_before_it_is_widened():
    text = wrapper(">m_cen >m_addr:9 >m_data:12", m=SramPort("m", wdata="!m_data"))
    assert ".wdata_i(16'({~m_data}))" in text
    assert ".req_i(({~m_cen}))" in text


@pytest.mark.parametrize("port", [SramPort("m"), SramPort("m", req="!m_cen")])
def test_wen_beside_cen_is_active_low(port):
    assert ".we_i({~m_wen})" in wrapper(">m_cen >m_wen >m_addr:9 >m_d:8 <m_q:8", m=port)


def test_a_prefix_may_end_as_a_direction_does():
    text = wrapper(">mem_in_addr:9 <mem_in_q:8 >mem_addr:7 <mem_q:8", a=SramPort("mem_in"), b=SramPort("mem"))
    assert re.findall(r"addr_i\((\w+)", text) == ["mem_in_addr", "mem_addr"]


def test_a_port_with_the_prefix_may_be_a_pin_or_a_streams():
    ports = ">m_addr:8 <m_q:8 <m_scale:4 >m_tdata:8 >m_tvalid"
    assert "m_scale /*verilator public_flat_rw*/" in wrapper(
        ports, m=SramPort("m", pins=["m_scale"]), y=OutputStream("m")
    )


def test_an_output_beside_a_bus_without_a_prefix_gets_a_note(caplog):
    wrapper(f"{APB} >refused", registers=ApbPort())
    assert "if refused is part of the bus, it is not checked" in caplog.text


def test_a_bus_and_a_reset_may_run_on_a_further_clock():
    declarations = {"slow": ClockPin("pclk", 25), "rst": ResetPin("presetn", active=0, clock="pclk")}
    text = wrapper(f"{APB} <pclk <presetn", registers=ApbPort(clock="pclk"), **declarations)
    assert "convdv_extra_clock #(.PeriodPs(25000)) u_slow" in text
    assert "assign presetn = u_slow_rst_n;" in text
    assert re.search(r"u_registers \(\s+.clk_i\(pclk\),\s+.rst_ni\(u_slow_rst_n\)", text)


@pytest.mark.parametrize(
    ("ports", "declarations", "cause"),
    [
        (APB, {"clock": "aclk", "registers": ApbPort()}, "Block.clock: block has no port 'aclk'"),
        (APB, {"registers": ApbPort("s")}, "no APB registers with the prefix 's'.* it has one with the prefix ''"),
        (APB, {"registers": AxiLitePort()}, "awvalid, awready, .* not found; name each by its role"),
        (APB, {"registers": ApbPort(start_address=256)}, "0x100 is beyond the 8 bits"),
        (APB.replace(":32", ":64"), {"registers": ApbPort()}, "it has 64 bits of data"),
        (APB, {"a": ApbPort(), "b": ApbPort()}, "Block.b: it drives the port 'psel', and so does `a`"),
        (APB, {"done": DonePin("psel")}, "'psel' must be an output"),
        (APB, {"done": DonePin("prdata")}, "'prdata' must be one bit"),
        (">a >b", {"a": DonePin("a"), "b": DonePin("b")}, "at most one DonePin"),
        (">m_addr:8 <m_q:8 <m_ready", {"m": SramPort("m")}, "declare it with stalls=True"),
        (">m_addr:8 >m_d:8 >m_we >m_lanes", {"m": SramPort("m")}, 'm_lanes: no role .* pins=."m_lanes"'),
        (">m_addr:8 >m_d:32 >m_we >m_mask:32", {"m": SramPort("m")}, "m_mask has 32 bits, and needs one for each of 4"),
        (">m_addr:8 <m_q:8 >m_cs:2", {"m": SramPort("m")}, "m_cs has 2 bits, and as `req` it can have at most 1"),
        (">m_addr:8 <m_q:8 >m_d:32 >m_we", {"m": SramPort("m")}, "differ in width"),
        (">m_addr:8 <m_q:8 >m_d:8 >m_en", {"m": SramPort("m")}, "no write enable was found"),
        (">m_addr:8 <m_q:8", {"m": SramPort("m", stalls=True)}, "needs the signal that the device obeys"),
    ],
)
def test_a_declaration_that_does_not_fit_is_refused(ports, declarations, cause):
    with pytest.raises(SetupError, match=cause):
        wrapper(ports, **declarations)


def test_a_misspelt_option_is_refused_where_it_is_written():
    with pytest.raises(TypeError, match="no option or signal 'adr'; did you mean 'addr'"):
        SramPort(adr="a")
