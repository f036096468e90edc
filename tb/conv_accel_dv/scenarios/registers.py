"""Checks the registers against their description: reset values, access rights and every bit."""

from collections.abc import Mapping
from itertools import product

from cocotbext.axi import AxiResp

from conv_accel_dv.configs import REVISION, Geometry
from conv_accel_dv.driver.host import require
from conv_accel_dv.driver.registers import ADDRESSES, FIELDS, REGISTER_BITS, REGISTER_BYTES, word_of
from convdv import CheckError

from .base import PlannedScenario

Words = dict[str, int]  # by the register's path

_ALL_ONES = (1 << REGISTER_BITS) - 1
_ADDRESS_SPACE = 1 << 11
_UNMAPPED_TRIES = 48
_PAUSED_CYCLES = 400  # in which each channel pauses half of the time
_POLL_CYCLES = 200
# The bits that software can write. `control` is left out, since a 1 there launches.
_WRITABLE = {
    path: sum(field.mask for field in fields if field.access == "RW")
    for path, fields in FIELDS.items()
    if path != "control"
}


class _RegisterScenario(PlannedScenario):
    async def pre_body(self) -> None:
        await super().pre_body()
        self.registers = self.host.registers
        self.reset_words = _reset_words(self.geometry)

    def after_writing(self, path: str, word: int) -> int:
        """Return what a register must read once this word has been written to it."""
        return word & _WRITABLE[path] | self.reset_words[path] & ~_WRITABLE[path]

    async def expect(self, words: Mapping[str, int], when: str) -> None:
        """Read these registers, which must hold these words."""
        for path, word in words.items():
            found = await self.registers.read_word(path)
            require(found == word, f"{when}, {path} reads {found:#010x} and not {word:#010x}")


class WalkingOne(_RegisterScenario):
    """Walks a one through each register, its reserved and read-only bits too."""

    async def body(self) -> None:
        await self.reset()
        self.context.begin(extra_cycles=200_000)
        for path in _WRITABLE:
            for word in (*(1 << bit for bit in range(REGISTER_BITS)), 0):
                await self.registers.write_word(path, word)
                await self.expect({path: self.after_writing(path, word)}, f"after a write of {word:#x}")
        await self.run_afresh()


class RegisterAccess(_RegisterScenario):
    """Checks reset values, access rights, byte strobes, unmapped addresses and the interrupt's mask.

    Every register is written before any is read, so two that share an address or a bit show.
    """

    async def body(self) -> None:
        await self.reset()
        self.context.begin(extra_cycles=30_000)
        await self.expect(self.reset_words, "after a reset")
        held = await self._write_words()
        for lane in range(REGISTER_BYTES):
            held = await self._write_bytes(lane, held)
        await self._access_unmapped_addresses()
        await self.expect(held, "after writes to unmapped addresses")
        await self._launch_with_the_interrupt_masked()
        await self.run_afresh()

    async def _write_words(self) -> Words:
        """Write random words and their inverses, and return what the registers then hold.

        One byte is written again, so that each bit has to keep either value while another byte is written.
        """
        noise = {path: int(self.rng.integers(1 << REGISTER_BITS)) for path in _WRITABLE}
        for lane, flip in product((0, REGISTER_BYTES - 1), (0, _ALL_ONES)):
            words = {path: word ^ flip for path, word in noise.items()}
            for path, word in words.items():
                await self.registers.write_word(path, word)
                await self.registers.bus.write(ADDRESSES[path] + lane, bytes([(word >> 8 * lane) & 0xFF]))
            held = {path: self.after_writing(path, word) for path, word in words.items()}
            await self.expect(held, "after a write")
        return held

    async def _write_bytes(self, lane: int, before: Words) -> Words:
        """Write one byte of each register, several at once and with a slow host. Return what they then hold."""
        bus = self.registers.bus
        channels = (bus.write_if.aw_channel, bus.write_if.w_channel, bus.write_if.b_channel, bus.read_if.r_channel)
        for channel in channels:
            channel.set_pause_generator(iter([*(self.rng.random(_PAUSED_CYCLES) < 0.5), False]))
        written = {path: int(self.rng.integers(256)) for path in _WRITABLE}
        writes = [bus.init_write(ADDRESSES[path] + lane, bytes([byte])) for path, byte in written.items()]
        for write in writes:
            await write.wait()

        held = {}
        for path, writable in _WRITABLE.items():
            strobed = writable & (0xFF << 8 * lane)
            held[path] = before[path] & ~strobed | (written[path] << 8 * lane) & strobed
        mirrors = {path: self.registers.by_path[path].get_mirrored_value() for path in held}  # reads refresh them
        await self.expect(held, f"after a write to byte {lane}")
        if stale := [path for path, writable in _WRITABLE.items() if (mirrors[path] ^ held[path]) & writable]:
            raise CheckError(f"the register model missed a write to byte {lane} of {', '.join(stale)}")
        return held

    async def _access_unmapped_addresses(self) -> None:
        bus = self.registers.bus
        unmapped = sorted(set(range(0, _ADDRESS_SPACE, REGISTER_BYTES)) - set(ADDRESSES.values()))
        for address in map(int, self.rng.choice(unmapped, _UNMAPPED_TRIES, replace=False)):
            write = bus.init_write(address, _ALL_ONES.to_bytes(REGISTER_BYTES, "little"))
            read = bus.init_read(address, REGISTER_BYTES)
            for access in (write, read):
                await access.wait()
                response = access.data.resp
                require(response == AxiResp.SLVERR, f"the unmapped address {address:#x} answers {response.name}")

    async def _write_no_command(self) -> None:
        """Write zeros to `control`, and ones to those of its bytes that hold no command."""
        await self.registers.write_word("control", 0)
        await self.registers.bus.write(ADDRESSES["control"] + 1, bytes([0xFF] * (REGISTER_BYTES - 1)))

    async def _launch_with_the_interrupt_masked(self) -> None:
        await self.host.set_up(self.launches[0])
        await self.registers.write("interrupt", {"enable": 0})
        await self._write_no_command()
        require(not await self.host.status(), "a write to control without its start bit starts a launch")
        await self.host.start()
        require("busy" in await self.host.status(), "status.busy is low right after a start")
        await self._write_no_command()  # which must neither abort the launch nor count as a second start
        while "done" not in await self.host.status():
            await self.harness.wait_cycles(_POLL_CYCLES)
        require(not self.host.interrupts, "the interrupt is high though it is not enabled")
        await self.registers.write("status", {"done": 0})  # only a 1 clears
        await self.registers.write("interrupt", {"enable": 1})
        await self.host.finish()


def _reset_words(geometry: Geometry) -> Words:
    """Return what each register reads after a reset."""
    values = {path: {field.name: field.reset for field in fields} for path, fields in FIELDS.items()}
    values["geometry"] = {
        "rows": geometry.rows,
        "cols": geometry.cols,
        "bus_bytes": geometry.bus_bytes,
        "float_macs": geometry.float_macs,
    }
    values["buffers"] = {"row_words": geometry.row_words, "col_words": geometry.col_words}
    values["revision"] = {"value": REVISION}
    return {path: word_of(path, fields) for path, fields in values.items()}
