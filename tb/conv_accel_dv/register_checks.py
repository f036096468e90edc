"""Checks the registers against their description: reset values, access rights and every bit."""

from collections.abc import Mapping
from itertools import product

import numpy as np
from cocotbext.axi import AxiResp

from convdv import CheckError, RegisterAgent

from .configs import REVISION, Geometry
from .register_table import REGISTERS

_ALL_ONES = 0xFFFF_FFFF
_ADDRESS_SPACE = 1 << 11


async def expect_reset_values(registers: RegisterAgent, geometry: Geometry) -> None:
    await _expect(registers, _after_reset(geometry), "after a reset")


async def check_access(registers: RegisterAgent, geometry: Geometry, rng: np.random.Generator) -> None:
    """From reset. Every register is written before any is read, so two that share an address or a bit show."""
    fixed, writable = _after_reset(geometry), _writable()
    noise = {path: int(rng.integers(1 << 32)) for path in writable}
    # One byte is written again, so that each bit has to keep either value while another byte is written.
    for lane, flip in product((0, 3), (0, _ALL_ONES)):
        for path in writable:
            await registers.write_word(path, word := noise[path] ^ flip)
            await registers.bus.write(REGISTERS[path][0] + lane, bytes([word >> 8 * lane & 0xFF]))
        held = {path: (noise[path] ^ flip) & mask | fixed[path] & ~mask for path, mask in writable.items()}
        await _expect(registers, held, "after a write")

    # Several transfers at once, one byte each, against a host that is slow to take responses.
    bus, channels = registers.bus, registers.bus.write_if
    for lane in range(4):
        for channel in (channels.aw_channel, channels.w_channel, channels.b_channel, bus.read_if.r_channel):
            channel.set_pause_generator(iter([*(rng.random(400) < 0.5), False]))
        bytes_ = {path: int(rng.integers(256)) for path in writable}
        for done in [bus.init_write(REGISTERS[path][0] + lane, bytes([byte])) for path, byte in bytes_.items()]:
            await done.wait()
        for path, mask in writable.items():
            strobed = mask & 0xFF << 8 * lane
            held[path] = held[path] & ~strobed | bytes_[path] << 8 * lane & strobed
        mirrors = {path: registers.by_path[path].get_mirrored_value() for path in held}  # before reads refresh them
        await _expect(registers, held, f"after a write to byte {lane}")
        if stale := [path for path, mask in writable.items() if (mirrors[path] ^ held[path]) & mask]:
            raise CheckError(f"the register model missed a write to byte {lane} of {', '.join(stale)}")

    unmapped = sorted(set(range(0, _ADDRESS_SPACE, 4)) - {address for address, _ in REGISTERS.values()})
    for address in map(int, rng.choice(unmapped, 48, replace=False)):
        for access in (bus.init_write(address, b"\xff" * 4), bus.init_read(address, 4)):
            await access.wait()
            if access.data.resp != AxiResp.SLVERR:
                raise CheckError(f"the unmapped address {address:#x} answers {access.data.resp.name}", "device_error")
    await _expect(registers, held, "after writes to unmapped addresses")


async def bash_bits(registers: RegisterAgent, geometry: Geometry) -> None:
    """Walks a one through each register, its reserved and read-only bits too."""
    fixed = _after_reset(geometry)
    for path, mask in _writable().items():
        for word in (*(1 << bit for bit in range(32)), 0):
            await registers.write_word(path, word)
            await _expect(registers, {path: word & mask | fixed[path] & ~mask}, f"after a write of {word:#x}")


def _writable() -> dict[str, int]:
    return {
        path: sum(((1 << width) - 1) << position for _, width, position, access, *_ in fields if access == "RW")
        for path, (_, fields) in REGISTERS.items()
        if path != "control"  # a 1 there launches
    }


def _after_reset(geometry: Geometry) -> dict[str, int]:
    built = {
        "geometry": geometry.rows | geometry.cols << 8 | geometry.bus_bytes << 16 | geometry.float_macs << 24,
        "buffers": geometry.row_words | geometry.col_words << 16,
        "revision": REVISION,
    }
    return {
        path: built.get(path, sum(field[5] << field[2] for field in fields)) for path, (_, fields) in REGISTERS.items()
    }


async def _expect(registers: RegisterAgent, words: Mapping[str, int], when: str) -> None:
    for path, word in words.items():
        if (found := await registers.read_word(path)) != word:
            raise CheckError(f"{when}, {path} reads {found:#010x} and not {word:#010x}", "device_error")
