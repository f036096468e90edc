"""A first adapter, in which what only the device's owner knows is marked TODO."""

import json
import keyword
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from textwrap import wrap
from typing import NamedTuple

from .ports import Module, Port
from .protocols import AXI_LITE, HOSTS, MEMORIES, SRAM, STREAM_IN, STREAM_OUT, STREAMS
from .recognise import Bus, Interfaces, words
from .wrapper import address_bits, counts_words, data_bytes, instance_names, named_pin

_LIMITS = '{"op": ["conv_fprop"], "dtype": ["int8"], "n": [1], "c": [1], "k": [1], "size": range(3, 9), "filter": [3]}'


class Build(NamedTuple):
    """As the adapter will name them."""

    sources: Sequence[str]
    flags: Sequence[str]
    parameters: Mapping[str, object]


def streaming_adapter(module: Module, found: Interfaces, build: Build) -> str:
    names = _stream_names(streams := found.of(STREAMS))
    lines = _declarations(module, "StreamingDevice", module.name, build)
    lines += ["", f"    clock = {_text(found.clocks[0].name)}"]
    lines += [f"    clock_{at} = ClockPin({_text(it.name)}, period_ns=10)" for at, it in enumerate(found.clocks[1:], 2)]
    for at, (port, is_low) in enumerate(found.resets, 1):
        lines.append(f"    rst{f'_{at}' * (at > 1)} = ResetPin({_text(port.name)}, active={int(not is_low)})")
    lines += [f"    {name} = {_stream(bus, found)}" for name, bus in zip(names, streams, strict=True)]
    pins = [*found.pins, *(it.port for bus in found.of(HOSTS) for it in bus.signals.values())]
    inputs = [it for it in pins if it.direction == "input" and not it.unpacked]
    if inputs:
        lines += ["", "    def connect(self, parent):  # TODO: each pin's level at rest"]
        lines += [f"        {_pin(it)}.value = 0" for it in inputs]
    if not found.resets:
        lines += ["", "    async def reset(self):  # TODO: no reset was recognised", "        pass"]
    lines += [
        "",
        "    async def run(self, job, inputs, pauses):",
        _stop("run", "send the job's arrays, and collect its result"),
    ]
    for name, bus in zip(names, streams, strict=True):
        if bus.protocol is STREAM_IN:
            lines.append(f'        self.{name}.send(pack(inputs["x"][..., None], 8))  # {_beat(bus)}')
    if outputs := [(name, bus) for name, bus in zip(names, streams, strict=True) if bus.protocol is STREAM_OUT]:
        name, bus = outputs[0]
        if sides := [role for role in bus.signals if role not in ("data", "valid", "ready", "keep", "strb")]:
            keywords = ", ".join(f"{role}=..." for role in sides)
            lines.append(f"        # TODO: give `receive` the right values of the side signals, as {keywords}")
        lines.append(f"        beats = await self.{name}.receive(job.result.shape)  # {_beat(bus)}")
        bits = min(bus.signals["data"].port.width, 32)
        lines.append(f'        return {{"out": unpack(beats.data, {bits}).reshape(job.result.shape)}}')
    return _with_imports(module, lines)


def _reads_in_every_cycle(bus: Bus) -> bool:
    return bus.protocol is SRAM and "rdata" in bus.signals and not bus.signals.keys() & {"req", "re"}


def memory_mapped_adapter(module: Module, found: Interfaces, build: Build) -> str:
    lines = _declarations(module, "MemoryMappedDevice", f"{module.name}_bench", build)
    memories = found.of(MEMORIES)
    reach = min(2 ** address_bits(bus) * (data_bytes(bus) if counts_words(bus) else 1) for bus in memories)
    alignment = max(data_bytes(bus) & -data_bytes(bus) for bus in memories)
    if reach < 2**32:
        lines.append("    # TODO: where tensors may lie. This is one memory, as far as every port reaches.")
        lines.append(f"    address_windows = Window(0, {reach:#x}, alignment={alignment})")
    if any(map(_reads_in_every_cycle, memories)):
        lines.append('    skip_checks = {"stray_reads": "an SRAM port without an enable reads in every cycle"}')
    hosts = [(bus, name) for bus, name in zip(found.buses, instance_names(found), strict=True) if bus.protocol in HOSTS]
    lines += ["", "    def connect(self, parent):"] * bool(hosts)
    for at, (bus, name) in enumerate(hosts, 1):
        manager = "axil_master" if bus.protocol is AXI_LITE else "harness.apb_master"
        lines.append(f"        self.bus{f'_{at}' * (at > 1)} = self.{manager}(self.dut.{name})")
    start = named_pin(found, "input")
    lines += [
        "",
        "    async def launch(self, job, addresses):",
        _stop("launch", "tell the device of the job, and start it"),
    ]
    lines += ['        await self.bus.write_dword(0x04, addresses["x"])  # and so on'] * bool(hosts)
    settings = [it for it in found.pins if it.direction == "input" and it != start and not it.unpacked]
    lines += [f"        {_pin(it)}.value = 0" for it in settings]
    lines.append(f"        await self.harness.pulse({_pin(start) if start else 'self.dut.bench_start'})")
    lines += ["        await self.bus.write_dword(0x00, 1)  # start"] * (bool(hosts) and not start)
    lines.append("        await self.harness.interrupt()")
    return _with_imports(module, lines)


def _declarations(module: Module, base: str, top: str, build: Build) -> list[str]:
    name = "".join(part.capitalize() for part in re.findall(r"[A-Za-z0-9]+", module.name))
    lines = [f"class {name if name[:1].isalpha() else 'My' + name}Device({base}):", f"    top = {_text(top)}"]
    lines += _listed("sources", build.sources) + (_listed("flags", build.flags) if build.flags else [])
    if defaults := ", ".join(f"{name}={value}" for name, value in module.parameters.items()):
        lines += [f"    # {row}" for row in wrap(f"The parameters of {module.name}: {defaults}", 112)]
    if build.parameters:
        lines.append(f'    configs = {{"default": {json.dumps(build.parameters)}}}')
    return [*lines, "    # TODO: the jobs that the device takes", f"    limits = {_LIMITS}"]


def _listed(name: str, values: Sequence[str]) -> list[str]:
    line = f"    {name} = [{', '.join(map(_text, values))}]"
    return [line] if len(line) <= 120 else [f"    {name} = [", *(f"        {_text(it)}," for it in values), "    ]"]


def _with_imports(module: Module, lines: Iterable[str]) -> str:
    body = "\n".join(lines)
    public = (
        "ClockPin InputStream MemoryMappedDevice OutputStream ResetPin SetupError StreamingDevice Window pack unpack"
    )
    used = [name for name in public.split() if re.search(rf"[ (]{name}[()]", body)]
    return f'"""convdv\'s adapter for {module.name}."""\n\nfrom convdv import {", ".join(used)}\n\n\n{body}\n'


def _stop(method: str, task: str) -> str:
    message = f"{{__file__}}: fill in `limits` and `{method}`, and delete this line"
    return f'        # TODO: {task}\n        raise SetupError(f"{message}")'


def _text(value: str) -> str:
    return json.dumps(value, ensure_ascii=False)


def _pin(port: Port) -> str:
    is_plain = port.name.isidentifier() and not keyword.iskeyword(port.name) and port.name[0] != "_"
    return f"self.dut.{port.name}" if is_plain else f"self.dut[{_text(port.name)}]"


def _stream_names(streams: Sequence[Bus]) -> list[str]:
    names = [f"{'to' if bus.protocol is STREAM_IN else 'from'}_{bus.name or 'device'}" for bus in streams]
    return [f"{name}_{index}" if names.count(name) > 1 else name for index, name in enumerate(names)]


def _stream(bus: Bus, found: Interfaces) -> str:
    ports = {role: signal.port.name for role, signal in bus.signals.items()}
    prefix = ports["data"][: -len("_tdata")]
    arguments = [_text(prefix)]
    if not (prefix and all(name == f"{prefix}_t{role}" for role, name in ports.items())):
        arguments = [f"{role}={_text(ports.pop(role))}" for role in ("data", "valid", "ready") if role in ports]
        arguments += [f"sides={json.dumps(ports)}"] * bool(ports)
    arguments += [f"clock={_text(it.name)}" for it in _own_clocks(bus, found)][:1]
    return f"{'InputStream' if bus.protocol is STREAM_IN else 'OutputStream'}({', '.join(arguments)})"


def _own_clocks(bus: Bus, found: Interfaces) -> Iterator[Port]:
    return (it for it in found.clocks[1:] if words(it.name)[0] == bus.name.split("_")[0])


def _beat(bus: Bus) -> str:
    sides = [role for role in bus.signals if role not in ("data", "valid", "ready")]
    return f"a beat has {bus.signals['data'].port.width} bits" + f", and {', '.join(sides)}" * bool(sides)
