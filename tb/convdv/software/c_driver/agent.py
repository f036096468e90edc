"""Runs a driver's functions in the simulator, and does on the buses what they ask for."""

import ctypes
import signal
from collections.abc import Awaitable, Callable, Iterator
from itertools import chain, repeat
from numbers import Integral
from typing import Any

import numpy as np
from cocotb.triggers import Lock

from convdv.core.errors import CheckError, SetupError
from convdv.harness.bench import Bench
from convdv.harness.memory.address_space import AddressSpace
from convdv.harness.memory.driver_memory import WROTE_AN_INPUT, Buffer, DriverMemory
from convdv.ports.base import PortAgent
from convdv.ports.pins.interrupt import InterruptPin

from . import CDriver
from .build import built_driver
from .pointers import Pointers
from .runtime import Call, Library, Request

_ALIGNMENT = 64
_LONGEST_POLL_CYCLES = 64
_MOST_SLICES = 250_000  # of computing in a row, which is a billion basic blocks
_MOST_CALLERS = 3
_NULL_PAGE = 4096
_PHYSICAL_SPACE = 1 << 40
_REGISTER_BYTES = 4


class Driver(PortAgent):
    """What the name of a `CDriver` gives in the simulator.

    With several jobs in flight, their calls take turns as coroutines do. One gives way only where it waits or polls.
    """

    def __init__(self, name: str, declaration: CDriver, bench: Bench) -> None:
        self._name = name
        self._declaration = declaration
        self._bench = bench
        self._library = Library(built_driver(declaration, bench.device), declaration.mapped)
        self._pointers = Pointers(bench.memory.space if bench.memory else AddressSpace())
        self._buffers: dict[int, Buffer] = {}  # by pointer
        self._calls: list[Call] = []
        self._turn = Lock()

    async def call(self, function: str, *arguments: Any) -> int:
        """Call a function of the driver, and return what it returns, taken as an `int`.

        Args:
            function: Its name.
            *arguments: Integers, `pointer`s and buffers. A Python float is a `double`, and a `numpy.float32` a
                `float`. Bytes and arrays are passed as pointers into the host's memory, and an array may be changed.
        """
        held = [np.frombuffer(bytearray(it) + b"\0", np.uint8) if isinstance(it, bytes) else it for it in arguments]
        call = self._library.begin(function, [self._argument(argument) for argument in held])
        self._calls.append(call)
        # A short wait ends promptly, and a long one does not wake Python in every cycle.
        poll_cycles = chain(range(1, _LONGEST_POLL_CYCLES), repeat(_LONGEST_POLL_CYCLES))
        try:
            while True:
                async with self._turn:
                    waiting = await self._take_turn(call, poll_cycles)
                if not waiting:
                    return ctypes.c_int(call.first).value
                await waiting()
        except ValueError as error:  # a register's address is not on the bus
            raise self._error(call, f"made an access that cannot be: {error}") from None
        finally:
            self._calls = [other for other in self._calls if other is not call]
            self._library.end(call)

    def pointer(self, address: int, memory: str | None = None) -> int:
        """Return the driver's pointer to a device address in a tensor or a buffer. `memory` names its memory."""
        if (pointer := self._pointers.pointer_to(int(address), memory)) is None:
            raise ValueError(f"no tensor or buffer lies at {address:#x}")
        return pointer

    def abandon(self) -> None:
        """The host restarts with the device."""
        self._library.restart()
        self._buffers.clear()
        self._calls.clear()
        self._turn = Lock()

    def waiting_for(self) -> str | None:
        places = dict.fromkeys(self._place(call) for call in self._calls)
        return "; ".join(f"the driver is {place}" for place in places) or None

    async def _take_turn(self, call: Call, poll_cycles: Iterator[int]) -> Callable[[], Awaitable[object]] | None:
        """Serve a call until it gives way, and return what it then waits for, or None if it has returned."""
        read: set[int] = set()  # registers, since the last write
        slices = 0
        while True:
            if not self._library.is_alive(call):
                raise CheckError("a reset cut a call of the driver short", "driver")
            self._library.set_regions(self._pointers.table())
            request = self._library.resume(call)
            slices = slices + 1 if request == Request.COMPUTING else 0
            match request:
                case Request.RETURNED:
                    return None
                case Request.READ if call.first in read:
                    return lambda: self._read(call)
                case Request.READ:
                    read.add(call.first)
                    await self._read(call)
                case Request.WRITE:
                    read.clear()
                    await self._write(call)
                case Request.INTERRUPT:
                    return self._interrupt()
                case Request.WAIT:
                    return lambda: self._bench.harness.wait_cycles(max(call.first, 1))
                case Request.POLLING:
                    return lambda: self._bench.harness.wait_cycles(next(poll_cycles))
                case Request.COMPUTING if slices < _MOST_SLICES:
                    await self._bench.harness.wait_cycles(1)  # so that an endless loop meets the job's deadline
                case Request.COMPUTING:
                    raise self._error(call, "is in an endless loop", "hang")
                case _:
                    call.answer = self._answer(call, request)

    def _answer(self, call: Call, request: Request) -> int:
        """Serve a request that takes no time."""
        pointers = self._pointers
        match request:
            case Request.ALLOCATE:
                _, line = next(iter(self._library.stack(call)), (None, None))
                buffer = self._memory().new_buffer(call.first, bool(call.second), True, _ALIGNMENT, "buffer", line)
                self._buffers[buffer.data.ctypes.data] = buffer
                return int(buffer.data.ctypes.data)
            case Request.FREE:
                if call.first and call.first not in self._buffers:
                    raise self._error(call, f"freed {pointers.describe(call.first)}")
                if call.first:
                    self._buffers.pop(call.first).free()
                return 0
            case Request.ADDRESS:
                if (address := pointers.address_of(call.first)) is None:
                    raise self._error(call, f"asked for the address of {pointers.describe(call.first)}")
                return address
            case Request.POINTER:
                if (pointer := pointers.pointer_to(call.first)) is None:
                    where = self._memory().space.describe(call.first)
                    raise self._error(call, f"asked for a pointer to {call.first:#010x} ({where})")
                return pointer
        raise self._error(call, self._fault(call, request))

    def _fault(self, call: Call, request: Request) -> str:
        """Say what the driver has done, that it cannot go on."""
        match request:
            case Request.STRAY_LOAD:
                return f"read {self._pointers.describe(call.first)}"
            case Request.STRAY_STORE if self._pointers.is_protected(call.first):
                return f"wrote {self._pointers.describe(call.first)}, {WROTE_AN_INPUT}"
            case Request.STRAY_STORE:
                return f"wrote {self._pointers.describe(call.first)}"
            case Request.ASSERTION:
                return f"failed the assertion `{ctypes.string_at(call.first).decode(errors='replace')}`"
            case Request.EXIT:
                return f"called exit({ctypes.c_int(call.first).value})"
        crashed = f"crashed with {signal.Signals(call.first).name}"
        if call.first != signal.SIGSEGV:
            return crashed
        if call.second in self._declaration.mapped:
            return f"used the register at {call.second:#x} other than by a load or a store of an integer"
        if call.second < _NULL_PAGE:
            return f"{crashed} on a null pointer"
        if call.second < _PHYSICAL_SPACE:  # any other pointer differs from run to run
            return f"{crashed} at {call.second:#x}, which is outside the registers that the CDriver has `mapped`"
        return crashed

    def _error(self, call: Call, what: str, kind: str = "driver") -> CheckError:
        return CheckError(f"the driver {what}, {self._place(call)}", kind)

    def _place(self, call: Call) -> str:
        """Say where in the user's sources a call is."""
        stack = self._library.stack(call)
        if not stack:
            return "outside its own sources"
        (function, line), *callers = stack
        return ", called from ".join([f"in {function} at {line}", *(line for _, line in callers[:_MOST_CALLERS])])

    async def _read(self, call: Call) -> None:
        if call.bytes == _REGISTER_BYTES:
            value = await self._host().read_dword(self._register(call))
        else:
            response = await self._host().read(self._register(call), call.bytes)
            value = int.from_bytes(response.data, "little") if response else 0  # a reset has cut it short
        if self._library.is_alive(call):
            call.answer = value

    async def _write(self, call: Call) -> None:
        if call.bytes == _REGISTER_BYTES:
            await self._host().write_dword(self._register(call), call.second)
        else:
            await self._host().write(self._register(call), call.second.to_bytes(call.bytes, "little"))

    def _register(self, call: Call) -> int:
        """Return the address on the bus of the register that a call asks for."""
        return int(call.first) + self._declaration.base

    def _host(self) -> Any:
        return self._declaration.host_in(self._bench, self._name)

    def _memory(self) -> DriverMemory:
        if not self._bench.memory:
            raise SetupError(f"{self._bench.label(self._name)}: it uses device memory, and no port leads to any")
        return self._bench.memory

    def _interrupt(self) -> Callable[[], Awaitable[object]]:
        """Return the function that waits for the device's interrupt."""
        ports, wanted = self._bench.ports, self._declaration.interrupt
        names = [name for name, port in ports.declared.items() if isinstance(port, InterruptPin) or port.ends_launches]
        if not names and ports.has_own_wrapper:
            return self._bench.harness.interrupt  # type: ignore[no-any-return]
        names = [name for name in names if wanted in (None, name)]
        if len(names) != 1:
            raise SetupError(
                f"{self._bench.label(self._name)}: it needs one InterruptPin or DonePin, or interrupt=NAME"
            )
        return getattr(self._bench.device, names[0]).wait  # type: ignore[no-any-return]

    def _argument(self, value: Any) -> int | float | np.float32:
        if isinstance(value, Buffer):
            value = value.data
        if isinstance(value, np.ndarray) and value.flags.c_contiguous:
            return int(value.ctypes.data)
        if isinstance(value, Integral | np.bool_):
            return int(value)
        if isinstance(value, float | np.float32):
            return value
        raise TypeError(f"a driver's function takes numbers, buffers, bytes and contiguous arrays, not {value!r}")
