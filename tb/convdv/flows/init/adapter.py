"""Writes a first adapter, in which what only the device's owner knows is marked TODO."""

import json
import keyword
import re
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from convdv.core.modules import Module, ModulePort
from convdv.ports.builtin import BUSES
from convdv.ports.memory import MemoryPort
from convdv.ports.naming import Signal
from convdv.ports.registers import RegisterPort
from convdv.ports.stream import InputStream

from .declarations import HANDSHAKE_ROLES, attribute_names, declaration_lines, quoted
from .ports import Top
from .recognise import FoundBus, FoundStream, Interfaces

_IMAGES = '"dtype": ["int8"], "n": [1], "c": [1], "size": range(3, 9)'
_MATRICES = '"op": ["matmul"], "dtype": ["int8"], "m": range(1, 9), "n": range(1, 9), "k": range(1, 9)'
# By a word in the module's name: a first test, and the rest of the limits that it needs.
_FIRST_TESTS = {
    "conv": ("conv_fprop", '"op": ["conv_fprop"], "k": [1], "filter": [3]'),
    "avg": ("pool_avg", '"op": ["pool_fwd"], "pool": ["avg"], "filter": [2], "stride": [2]'),
    "pool": ("pool_max", '"op": ["pool_fwd"], "pool": ["max"], "filter": [2], "stride": [2], "mask": [False]'),
    "transpos": ("transpose", '"op": ["transpose"]'),
    **dict.fromkeys(("matmul", "gemm", "matrix", "systolic"), ("matmul", _MATRICES)),
}
_OTHER_NAMES = (
    "ClockPin DonePin InputStream MemoryMappedDevice OutputStream ResetPin SetupError StartPin StreamingDevice "
    "Window pack unpack"
)
_PUBLIC_NAMES = sorted([*(bus.__name__ for bus in BUSES), *_OTHER_NAMES.split()])  # the names that an adapter may need
_LINE_LENGTH = 116  # within a class


class Build(NamedTuple):
    """How the design is built, as the adapter will say it."""

    sources: Sequence[str]
    flags: Sequence[str]
    parameters: Mapping[str, object]
    list_root: str | None
    cells: Sequence[str]


def first_test(module: Module) -> tuple[str, str]:
    """Return the test that the module's name suggests, and first limits for it."""
    word = next((word for word in _FIRST_TESTS if word in module.name.lower()), "conv")
    test, limits = _FIRST_TESTS[word]
    return test, f"{{{limits}}}" if limits == _MATRICES else f"{{{limits}, {_IMAGES}}}"


def adapter_text(top: Top, found: Interfaces, build: Build) -> str:
    """Return the Python file. A device with a memory port gets `launch`, and any other `run`."""
    module = top.module
    members = [*_design_lines(module, build), "", *declaration_lines(module, found)]
    members += _memory_lines(found)
    members += _connect_lines(found, top.arrays)
    if not (found.resets or found.buses):
        members += ["", "async def reset(self):  # TODO: no reset was recognised", "    pass"]
    members += ["", *(_launch_lines(found) if found.memory_ports else _run_lines(found))]

    name = "".join(part.capitalize() for part in re.findall(r"[A-Za-z0-9]+", module.name))
    if not name[:1].isalpha():
        name = f"My{name}"
    base = "MemoryMappedDevice" if found.memory_ports else "StreamingDevice"
    body = f"class {name}Device({base}):\n" + textwrap.indent("\n".join(members), "    ")
    used = [public for public in _PUBLIC_NAMES if re.search(rf"[ (]{public}[()]", body)]
    return f'"""convdv\'s adapter for {module.name}."""\n\nfrom convdv import {", ".join(used)}\n\n\n{body}\n'


def _design_lines(module: Module, build: Build) -> Iterator[str]:
    yield f"top = {quoted(module.name)}"
    yield from _list_lines("sources", build.sources)
    if build.list_root:
        yield f"list_root = {quoted(build.list_root)}"
    if build.cells:
        yield from _list_lines("cells", build.cells)
    if build.flags:
        yield from _list_lines("flags", build.flags)
    if defaults := ", ".join(f"{name}={value}" for name, value in module.parameters.items()):
        yield from (f"# {row}" for row in textwrap.wrap(f"The parameters of {module.name}: {defaults}", 112))
    if build.parameters:
        yield from _configs_lines(build.parameters)
    yield "# TODO: the jobs that the device takes"
    yield f"limits = {first_test(module)[1]}"


def _configs_lines(parameters: Mapping[str, object]) -> list[str]:
    line = f"configs = {json.dumps({'default': parameters})}"
    if len(line) <= _LINE_LENGTH:
        return [line]
    return f"configs = {json.dumps({'default': parameters}, indent=4)}".splitlines()


def _list_lines(name: str, values: Sequence[str]) -> list[str]:
    line = f"{name} = [{', '.join(map(quoted, values))}]"
    if len(line) <= _LINE_LENGTH:
        return [line]
    return [f"{name} = [", *(f"    {quoted(value)}," for value in values), "]"]


def _memory_lines(found: Interfaces) -> Iterator[str]:
    if not found.memory_ports:
        return
    memories: dict[object, list[tuple[type[MemoryPort], dict[str, Signal]]]] = {}
    for kind, signals in found.memory_ports:
        memories.setdefault(kind.first_options(signals).get("memory", ""), []).append((kind, signals))
    if list(memories) != [""]:
        yield "# TODO: which tensor lies in which memory. This goes by their order, and by which are written."
        yield "address_windows = {"
        inputs = iter(("x", "w", "bias"))
        results = iter(("out",))
        for memory, ports in memories.items():
            is_written = any("wdata" in signals and "rdata" not in signals for _, signals in ports)
            size = min(kind.reach(signals) for kind, signals in ports)
            window = f"Window(0, {size:#x}, memory={quoted(str(memory))}, fixed=True)"
            tensor = next(results if is_written else inputs, None)
            yield f"    {quoted(tensor)}: {window}," if tensor else f"    # ...: {window},"
        yield "}"
    elif (reach := min(kind.reach(signals) for kind, signals in found.memory_ports)) < 2**32:
        alignment = max(_alignment(kind, signals) for kind, signals in found.memory_ports)
        yield "# TODO: where tensors may lie. This is one memory, as far as every port reaches."
        yield f"address_windows = Window(0, {reach:#x}, alignment={alignment})"
    waivers: dict[str, str] = {}
    for kind, signals in found.memory_ports:
        waivers |= kind.first_waivers(signals)
    if waivers:
        yield f"skip_checks = {json.dumps(waivers)}"


def _alignment(kind: type[MemoryPort], signals: Mapping[str, Signal]) -> int:
    size = kind.word_bytes(signals)
    given = kind.first_options(signals).get("align_bytes")
    return given if isinstance(given, int) else size & -size  # the largest power of two that divides it


def _connect_lines(found: Interfaces, arrays: Collection[str]) -> Iterator[str]:
    if inputs := [pin for pin in found.pins if pin.direction == "input" and pin.name not in arrays]:
        yield from ("", "def connect(self, parent):  # TODO: each pin's level at rest")
        yield from (f"    {_pin(pin)}.value = 0" for pin in inputs)


def _launch_lines(found: Interfaces) -> Iterator[str]:
    yield "async def launch(self, job, addresses):"
    yield from _stop_lines("launch", "tell the device of the job, and start it")
    registers = _registers(found)
    if registers:
        yield f'    await self.{registers}.write_dword(0x04, addresses["x"])  # and so on'
    if found.control:
        yield f"    await self.{_name_of(found.control, found)}.run()"
        return
    if found.start:
        yield "    await self.start.pulse()"
    elif registers:
        yield f"    await self.{registers}.write_dword(0x00, 1)  # start; also give this address as `start_address`"
    yield "    await self.done.wait()" if found.done else "    # TODO: return when the job has ended, or add a DonePin"


def _run_lines(found: Interfaces) -> Iterator[str]:
    """Yield a first `run`, which sends to each input stream and receives from the first output."""
    yield "async def run(self, job, inputs, pauses):"
    yield from _stop_lines("run", "send the job's arrays, and collect its result")
    if registers := _registers(found):
        yield f"    await self.{registers}.write_dword(0x00, job.result.shape[-1])  # and so on"
    if found.control:
        yield f"    await self.{_name_of(found.control, found)}.start()"
    outputs = []
    for name, stream in zip(attribute_names(found)[1], found.streams, strict=True):
        if stream.kind is InputStream:
            yield f'    self.{name}.send(pack(inputs["x"][..., None], 8))  # {_beat(stream)}'
        else:
            outputs.append((name, stream))
    for name, stream in outputs[:1]:
        if sides := [role for role in stream.signals if role not in (*HANDSHAKE_ROLES, "keep", "strb")]:
            keywords = ", ".join(f"{role}=..." for role in sides)
            yield f"    # TODO: give `receive` the right values of the side signals, as {keywords}"
        yield f"    beats = await self.{name}.receive(job.result.shape)  # {_beat(stream)}"
        if found.control:
            yield f"    await self.{_name_of(found.control, found)}.wait()"
        bits = min(stream.signals["data"].port.width, 32)
        yield f'    return {{"out": unpack(beats.data, {bits}).reshape(job.result.shape)}}'


def _registers(found: Interfaces) -> str | None:
    """Return the name of the first register bus, if there is one."""
    return next((_name_of(bus, found) for bus in found.buses if issubclass(bus.kind, RegisterPort)), None)


def _name_of(bus: FoundBus, found: Interfaces) -> str:
    return attribute_names(found)[0][found.buses.index(bus)]


def _stop_lines(method: str, task: str) -> tuple[str, str]:
    message = f"{{__file__}}: fill in `limits` and `{method}`, and delete this line"
    return f"    # TODO: {task}", f'    raise SetupError(f"{message}")'


def _pin(port: ModulePort) -> str:
    is_attribute = port.name.isidentifier() and not keyword.iskeyword(port.name) and port.name[0] != "_"
    return f"self.dut.{port.name}" if is_attribute else f"self.dut[{quoted(port.name)}]"


def _beat(stream: FoundStream) -> str:
    text = f"a beat has {stream.signals['data'].port.width} bits"
    sides = [role for role in stream.signals if role not in HANDSHAKE_ROLES]
    return f"{text}, and {', '.join(sides)}" if sides else text
