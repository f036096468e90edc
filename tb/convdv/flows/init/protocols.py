"""The buses that are recognised, and what people call their signals."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple


class Protocol(NamedTuple):
    """Each role lists its usual names, with "|" between them. A name after "!" is active low."""

    name: str
    inputs: Mapping[str, str]  # of the device
    outputs: Mapping[str, str]
    is_whole: Callable[[Collection[str]], bool]  # given the roles that were found


def _same(names: str) -> dict[str, str]:
    return {name: name for name in names.split()}


def _needs(*choices: str) -> Callable[[Collection[str]], bool]:
    return lambda found: any(all(role in found for role in choice.split()) for choice in choices)


_ADDRESS = "valid addr id len size burst lock cache prot qos region user"
_REQUESTS = _same(" ".join(f"{channel}{it}" for channel in ("aw", "ar") for it in _ADDRESS.split()))
_REQUESTS |= _same("wvalid wdata wstrb wlast wid wuser bready rready")
_RESPONSES = _same("awready wready arready bvalid bid bresp buser rvalid rid rdata rresp rlast ruser")
_READ, _WRITE = "arvalid arready araddr rvalid rdata", "awvalid awready awaddr wvalid wready wdata"

AXI = Protocol("AXI4 manager", _RESPONSES, _REQUESTS, _needs(_READ, _WRITE))
AXI_LITE = Protocol("AXI4-Lite registers", _REQUESTS, _RESPONSES, _needs(_WRITE))
APB = Protocol(
    "APB registers",
    _same("penable pwrite paddr pwdata pstrb pprot") | {"psel": "psel|pselx"},
    _same("prdata pready pslverr"),
    _needs("psel penable pwrite paddr pwdata"),
)

_ADDR = "addr|add|address|adr"
_RDATA, _WDATA = "rdata|rddata|readdata|data|dout|din|q|do", "wdata|wrdata|writedata|data|din|dout|d|di"
_BE = "be|ben|strb|wstrb|mask|wmask|byteen|byteenable|sel"
_WE = "we|wr|write|wren|writeen|writeenable|!web|!nwe"
_GRANTED = {"gnt": "gnt|grant", "rvalid": "rvalid", "rdata": _RDATA, "err": "err"}
_REQUEST = {"req": "req", "addr": _ADDR, "be": _BE, "wdata": _WDATA}

TCDM = Protocol("TCDM port", _GRANTED, _REQUEST | {"wen": "wen"}, _needs("req gnt addr wen"))
OBI = Protocol("OBI port", _GRANTED, _REQUEST | {"we": _WE, "rready": "rready"}, _needs("req gnt addr"))
SRAM = Protocol(
    "SRAM port",
    {"rdata": _RDATA, "rvalid": "rvalid", "ready": "ready"},
    {
        "req": "req|en|ena|enable|ce|cs|valid|!cen|!csn|!csb|!ceb|!ncs",
        "re": "re|rd|read|ren|rden|readen|readenable",
        "we": f"{_WE}|wen",
        "addr": _ADDR,
        "raddr": "raddr|rdaddr|readaddr",
        "waddr": "waddr|wraddr|writeaddr",
        "be": _BE,
        "wdata": _WDATA,
    },
    _needs("addr rdata", "raddr rdata", *(f"{at} wdata {on}" for at in ("addr", "waddr") for on in ("we", "req"))),
)

_BEAT = {"valid": "tvalid|valid|vld|val|dv", "data": "tdata|data|bits|dat|payload|din|dout|pixel"}
_BEAT |= {side: f"t{side}|{side}" for side in ("last", "user", "keep", "strb", "id", "dest")}
_BEAT |= _same("first sof eof eol sop eop")
_READY = {"ready": "tready|ready|rdy"}

STREAM_IN = Protocol("input stream", _BEAT, _READY, _needs("valid data"))
STREAM_OUT = Protocol("output stream", _READY, _BEAT, _needs("valid data"))

MEMORIES, HOSTS, STREAMS = (AXI, TCDM, OBI, SRAM), (AXI_LITE, APB), (STREAM_IN, STREAM_OUT)
