"""The top module that connects a memory-mapped device to the harness."""

import re
from collections.abc import Iterator, Mapping
from textwrap import wrap
from typing import NamedTuple

from convdv.design.ghdl_repairs import KEYWORDS
from convdv.simulators.choice import DEFAULT_SIMULATOR

from .ports import Module, Port
from .protocols import APB, AXI, AXI_LITE, HOSTS, MEMORIES, OBI, SRAM, TCDM
from .recognise import Bus, Interfaces, words

PUBLIC = "/*verilator public_flat_rw*/"
_STARTS, _ENDS = ("start", "go"), ("done", "irq", "interrupt", "intr", "finish", "finished", "evt")
_AXI_WIDTHS = {"len": 8, "size": 3, "burst": 2, "resp": 2}
_AXI_ATTRIBUTES = {"lock": 1, "cache": 4, "prot": 3, "qos": 4, "region": 4}
_AXI_REQUESTS = "awvalid awid awaddr awlen awsize awburst wvalid wdata wstrb wlast bready"
_AXI_REQUESTS += " arvalid arid araddr arlen arsize arburst rready"


class Pin(NamedTuple):
    """A port of one of the bench's modules."""

    name: str
    role: str
    width: int = 1
    absent: str = "'0"  # what an input gets if the device has no such signal


def named_pin(found: Interfaces, direction: str) -> Port | None:
    """The input that starts the device, or the output that says that it has finished."""
    pins = [it for it in found.pins if (it.direction, it.width, it.unpacked) == (direction, 1, "")]
    names = _STARTS if direction == "input" else _ENDS
    return next((it for name in names for it in pins if name in words(it.name)), None)


def instance_names(found: Interfaces) -> list[str]:
    """One for each bus."""
    names = [f"u_{bus.name or ('host' if bus.protocol in HOSTS else 'memory')}" for bus in found.buses]
    taken = [*names, "u_device", "u_harness"]
    return [f"{name}_{index}" if taken.count(name) > 1 else name for index, name in enumerate(names)]


def lanes(bus: Bus) -> int:
    """Several request and grant ports may share one set of vectors."""
    return bus.signals["req"].port.width if bus.protocol in (OBI, TCDM) else 1


def widest(bus: Bus, *roles: str) -> int:
    return max((bus.signals[role].port.width for role in roles if role in bus.signals), default=0) // lanes(bus)


def data_bytes(bus: Bus) -> int:
    return -(-widest(bus, "rdata", "wdata") // 8) or 4


def address_bits(bus: Bus) -> int:
    return widest(bus, "addr", "raddr", "waddr", "awaddr", "araddr", "paddr")


def counts_words(bus: Bus) -> bool:
    """A guess: an SRAM's address counts words, unless it is as wide as a processor's."""
    return bus.protocol is SRAM and address_bits(bus) < 32


def wrapper_text(
    module: Module, found: Interfaces, defaults: Mapping[str, str], overrides: Mapping[str, object]
) -> str:
    """The `defaults`, and the `overrides` that are whole numbers, become its own parameters, for `--param`."""
    values = {**defaults, **{name: str(DEFAULT_SIMULATOR.literal(name, value)) for name, value in overrides.items()}}
    own = [name for name in values if isinstance(overrides.get(name, 0), int)]
    start, done = named_pin(found, "input"), named_pin(found, "output")
    pins = [
        *found.pins,
        *(it.port for bus in found.buses if bus.protocol not in (*MEMORIES, *HOSTS) for it in bus.signals.values()),
    ]
    lines = [f"// Connects {module.name} to convdv's memory and registers.", f"module {module.name}_bench;"]
    lines += ["  // The wires below have the widths that follow from these values."] * bool(own)
    lines += [f"  parameter {name} = {values[name]};" for name in own]
    lines += ["  logic bench_clk, bench_rst_n;"]
    lines += [] if start else [f"  logic bench_start  {PUBLIC} = 0;  // the adapter pulses it"]
    lines += [] if done else ["  wire bench_done = 1'b0;  // TODO: what rises when a job has ended"]
    lines += [_declaration(port, port in pins) for port in module.ports]
    lines += ["", *(f"  assign {_wire(it)} = bench_clk;" for it in found.clocks)]
    lines += [f"  assign {_wire(it.port)} = {'!' * (not it.is_low)}bench_rst_n;" for it in found.resets]
    values |= {name: name for name in own}
    lines += ["", *_instance(module.name, values, "u_device", {_wire(it): _wire(it) for it in module.ports}), ""]
    ends = {"start_i": _wire(start) if start else "bench_start", "done_i": _wire(done) if done else "bench_done"}
    lines += _instance(
        "convdv_bare_harness", {}, "u_harness", {"clk_o": "bench_clk", "rst_no": "bench_rst_n", "rst_o": ""} | ends
    )
    for bus, name in zip(found.buses, instance_names(found), strict=True):
        if bus.protocol in (*MEMORIES, *HOSTS):
            lines += ["", *_bus_lines(bus, name)]
    return "\n".join([*lines, "endmodule", ""])


def _wire(port: Port) -> str:
    return port.name if re.fullmatch(r"[A-Za-z_]\w*", port.name) and port.name not in KEYWORDS else f"\\{port.name} "


def _declaration(port: Port, is_pin: bool) -> str:
    vector = f"[{port.width - 1}:0] " * (port.width > 1)
    line = f"  {'wire' if port.direction == 'inout' else 'logic'} {vector}{_wire(port)}{port.unpacked}"
    line += f"  {PUBLIC}" * is_pin
    if not is_pin or port.direction != "input":
        return f"{line};"
    if not port.unpacked:
        return f"{line} = '0;"
    axes = [f"bench_i{axis}" for axis in range(port.unpacked.count("["))]  # Icarus reads no '{default: '0}
    element = _wire(port) + "".join(f"[{it}]" for it in axes)
    return f"{line};\n  initial foreach ({_wire(port)}[{', '.join(axes)}]) {element} = '0;"


def _instance(module: str, parameters: Mapping[str, object], name: str, wires: Mapping[str, str]) -> list[str]:
    values = ", ".join(f".{key}({value})" for key, value in parameters.items())
    listed = ", ".join(f".{port}({wire})".replace(" ", "\0") for port, wire in wires.items())
    rows = wrap(listed, 112, break_long_words=False, break_on_hyphens=False)
    return [
        f"  {module}{f' #({values})' * bool(values)} {name} (",
        *(f"      {it}".replace("\0", " ") for it in rows),
        "  );",
    ]


def _bus_lines(bus: Bus, name: str) -> Iterator[str]:
    connected = set()
    for suffix, lane, module, parameters, pins in _ports(bus):
        wires, after = {"clk_i": "bench_clk", "rst_ni": "bench_rst_n"}, []
        for pin in pins:
            connected.add(pin.role)
            wire, width = _signal(bus, pin.role, lane), widest(bus, pin.role)
            if pin.name.endswith("_i"):
                wires[pin.name] = pin.absent if not wire else wire if width == pin.width else f"{pin.width}'({wire})"
            elif wire and (width != pin.width or wire[0] == "~"):
                wires[pin.name] = f"{name}{suffix}_{pin.name}"
                yield f"  logic [{pin.width - 1}:0] {wires[pin.name]};"
                after.append(f"  assign {wire.lstrip('~')} = {'~' * (wire[0] == '~')}{width}'({wires[pin.name]});")
            else:
                wires[pin.name] = wire
        yield from (*_instance(module, parameters, name + suffix, wires), *after)
    if bus.protocol is AXI:
        yield from _attribute_checkers(bus, name)
    if bus.protocol is OBI and "err" in bus.signals:
        connected.add("err")
        for suffix, lane, *_ in _ports(bus):
            yield f"  assign {_signal(bus, 'err', lane)} = {name}{suffix}.err;"
    for role, (port, _) in bus.signals.items():
        if port.direction == "input" and role not in connected:
            yield f"  assign {_wire(port)} = {_idle(role, bus)};"


def _attribute_checkers(bus: Bus, name: str) -> Iterator[str]:
    """Yield the lines of an instance for each address channel that has any of LOCK, CACHE, PROT and the like."""
    for channel in ("aw", "ar"):
        attributes = _AXI_ATTRIBUTES | {"user": widest(bus, f"{channel}user") or 1}
        if not any(channel + field in bus.signals for field in attributes):
            continue
        widths = {"valid": 1, "ready": 1, "addr": min(address_bits(bus), 64), "len": 8, "size": 3} | attributes
        wires = {"clk_i": "bench_clk", "rst_ni": "bench_rst_n"}
        for field, width in widths.items():
            wire = _signal(bus, channel + field)
            if not wire:
                wire = f"3'd{data_bytes(bus).bit_length() - 1}" if field == "size" else "'0"
            elif widest(bus, channel + field) != width:
                wire = f"|{wire}" if field == "lock" else f"{width}'({wire})"  # AXI3's LOCK has two bits
            wires[f"{field}_i"] = wire
        parameters = {"Channel": f'"{channel.upper()}"', "AddrBits": widths["addr"], "UserBits": widths["user"]}
        yield from _instance("convdv_axi_attributes", parameters, f"{name}_{channel}_attributes", wires)


def _idle(role: str, bus: Bus) -> str:
    """A full AXI4 subordinate gets single beats of 32 bits."""
    single = {"wlast": "1'b1", "awsize": "3'd2", "arsize": "3'd2", "awburst": "2'b01", "arburst": "2'b01"}
    return single.get(role, "'0") if bus.protocol is AXI_LITE else "'0"


def _signal(bus: Bus, role: str, lane: int = 0) -> str:
    if role not in bus.signals:
        return ""
    (port, is_low), width = bus.signals[role], widest(bus, role)
    return f"{'~' * is_low}{_wire(port)}{f'[{lane * width} +: {width}]' * (lanes(bus) > 1 and width > 0)}"


def _ports(bus: Bus) -> Iterator[tuple[str, int, str, dict[str, int], list[Pin]]]:
    """For each instance: the end of its name, its lane, its module, its parameters and its pins."""
    size, bits = data_bytes(bus), min(address_bits(bus), 64)
    sizes = {"DataBytes": size, "AddrBits": bits}
    if bus.protocol is AXI:
        ids, bits = widest(bus, "awid", "arid") or 1, max(bits, 12)
        yield "", 0, "convdv_axi_port", {"BusBytes": size, "IdBits": ids, "AddrBits": bits}, _axi_pins(size, ids, bits)
    elif bus.protocol is AXI_LITE:
        requests = [
            it for it in _AXI_REQUESTS.split() if not it.endswith(("awid", "arid", "len", "size", "burst", "last"))
        ]
        widths = {"addr": bits, "data": 32, "strb": 4, "resp": 2}
        ends = dict.fromkeys(requests, "o") | dict.fromkeys(
            ["awready", "wready", "bvalid", "bresp", "arready", "rvalid", "rdata", "rresp"], "i"
        )
        pins = [Pin(f"axil_{role}_{end}", role, widths.get(role[-4:], 1)) for role, end in ends.items()]
        yield "", 0, "convdv_axil_host", {"AddrBits": bits}, pins
    elif bus.protocol is APB:
        widths = {"psel": 1, "penable": 1, "pwrite": 1, "paddr": bits, "pwdata": 32, "pstrb": 4}
        pins = [Pin(f"{role}_o", role, width) for role, width in widths.items()]
        pins += [Pin("prdata_i", "prdata", 32), Pin("pready_i", "pready", 1, "1'b1"), Pin("pslverr_i", "pslverr")]
        yield "", 0, "convdv_apb_host", {"AddrBits": bits}, pins
    elif bus.protocol is SRAM:
        options = sizes | {"WordAddressed": int(counts_words(bus))} | ({"Stalls": 1} if "ready" in bus.signals else {})
        for suffix, pins in _sram_pins(bus, size, bits):
            yield suffix, 0, "convdv_sram_port", options, pins
    else:
        is_obi = bus.protocol is OBI
        names = "addr_i wdata_i rvalid_o rdata_o" if is_obi else "add_i data_i r_valid_o r_data_o"
        pins = list(map(Pin, names.split(), ("addr", "wdata", "rvalid", "rdata"), (bits, 8 * size, 1, 8 * size)))
        pins += [Pin("req_i", "req"), Pin("gnt_o", "gnt"), Pin("be_i", "be", size, "'1")]
        writes = "1'b1" if "wdata" in bus.signals and "rdata" not in bus.signals else "1'b0"
        pins += (
            [Pin("we_i", "we", 1, writes), Pin("rready_i", "rready", 1, "1'b1")] if is_obi else [Pin("wen_i", "wen")]
        )
        for lane in range(lanes(bus)):
            yield f"_{lane}" * (lanes(bus) > 1), lane, f"convdv_{'obi' if is_obi else 'tcdm'}_port", sizes, pins


def _axi_pins(size: int, ids: int, bits: int) -> list[Pin]:
    widths = _AXI_WIDTHS | {"id": ids, "addr": bits, "data": 8 * size, "strb": size}
    absent = {"size": f"3'd{size.bit_length() - 1}", "burst": "2'b01", "strb": "'1", "last": "1'b1", "ready": "1'b1"}
    responses = "awready wready bvalid bid bresp arready rvalid rid rdata rresp rlast"
    ends = dict.fromkeys(_AXI_REQUESTS.split(), "i") | dict.fromkeys(responses.split(), "o")
    fields = {role: re.sub(r"^(aw|ar|w|b|r)", "", role) for role in ends}
    return [
        Pin(f"axi_{role}_{ends[role]}", role, widths.get(it, 1), absent.get(it, "'0")) for role, it in fields.items()
    ]


def _sram_pins(bus: Bus, size: int, bits: int) -> Iterator[tuple[str, list[Pin]]]:
    """One port, or with two addresses a read port and a write port. A role of "" takes the `absent` text."""
    enable, read, write = (_signal(bus, role) for role in ("req", "re", "we"))
    byte_enables = Pin("be_i", "be", size, "'1")
    if widest(bus, "we") > 1:  # a bit for each byte
        byte_enables, write = byte_enables._replace(absent=f"{size}'({write})"), f"(|({write}))"
    write = write or ("1'b1" if "wdata" in bus.signals and "rdata" not in bus.signals else "1'b0")

    def port(request: str, writes: str, address: str, reads: bool) -> list[Pin]:
        request = f"{enable} && ({request})" if enable and request else enable or request or "1'b1"
        outputs = [
            Pin(f"{role}_o", role * reads, width) for role, width in (("rdata", 8 * size), ("rvalid", 1), ("ready", 1))
        ]
        inputs = [Pin("req_i", "", 1, request), Pin("we_i", "", 1, writes), Pin("addr_i", address, bits)]
        return [*inputs, byte_enables, Pin("wdata_i", "wdata", 8 * size), *outputs]

    read_at, write_at = (role if role in bus.signals else "addr" for role in ("raddr", "waddr"))
    if read_at != write_at and {read_at, write_at} <= bus.signals.keys():
        yield "_read", port(read, "1'b0", read_at, reads=True)
        yield "_write", port(write, "1'b1", write_at, reads=False)
    else:
        request = write if "rdata" not in bus.signals and "we" in bus.signals else read and f"{read} || {write}"
        yield "", port(request, write, read_at if read_at in bus.signals else write_at, reads=True)
