"""The manager of a bus that moves one word with each transfer."""

from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar, NamedTuple, cast

from cocotbext.axi import AxiResp

from convdv.core.errors import CheckError

from . import REGISTER_BITS
from .access import RegisterAccess
from .host import RegisterHost
from .responses import ResponseCheck

_REGISTER_BYTES = REGISTER_BITS // 8


class Response(NamedTuple):
    """The answer to a `read` or a `write`."""

    data: bytes  # the bytes of a read
    resp: AxiResp


class Transfer(NamedTuple):
    """A read or a write of some bytes of one word."""

    is_write: bool
    address: int  # of the first of those bytes
    data: bytes  # zeros, for a read

    def lanes(self, word_bytes: int) -> tuple[int, int]:
        """Return the strobes and the data, as they lie in a word."""
        lane = self.address % word_bytes
        return ((1 << len(self.data)) - 1) << lane, int.from_bytes(self.data, "little") << 8 * lane


class Answer(NamedTuple):
    """What a transfer got back."""

    word: int
    okay: bool


def split(access: Transfer, word_bytes: int) -> Iterator[Transfer]:
    """Yield a transfer for each word that a run of bytes touches."""
    start = access.address
    end = start + len(access.data)
    for word in range(start - start % word_bytes, end, word_bytes):
        first = max(word, start)
        yield Transfer(access.is_write, first, access.data[first - start : word + word_bytes - start])


class WordHost(RegisterHost):
    """A manager with the methods of an AxiLiteMaster. An access that a reset cuts short gives None.

    Args:
        title: The bus's name in messages.
        address_bits: The width of a byte address.
        word_bytes: The width of the data.
        responses: What keeps track of error responses.
    """

    error_name: ClassVar[str] = "an error response"

    def __init__(self, title: str, address_bits: int, word_bytes: int, responses: ResponseCheck | None) -> None:
        super().__init__()
        self._title = title
        self._address_bits = address_bits
        self._word_bytes = word_bytes
        self._responses = responses or ResponseCheck()
        self._observers: list[Callable[[RegisterAccess], None]] = []

    def observe(self, observer: Callable[[RegisterAccess], None]) -> None:
        self._observers.append(observer)

    async def read(self, address: int, length: int) -> Response | None:
        """Read any run of bytes."""
        return await self._access(Transfer(False, int(address), bytes(length)))

    async def write(self, address: int, data: bytes) -> Response | None:
        """Write any run of bytes."""
        return await self._access(Transfer(True, int(address), bytes(data)))

    async def read_dword(self, address: int) -> int:
        """Read a 32-bit register. An error response fails the job."""
        if (response := await self.read(address, _REGISTER_BYTES)) is None:
            raise CheckError(f"a reset cut the {self._title} read of {address:#x} short")
        self._responses.require_okay(response)
        return int.from_bytes(response.data, "little")

    async def write_dword(self, address: int, data: int) -> None:
        """Write a 32-bit register. An error response fails the job."""
        self._responses.require_okay(await self._access(self._register_write(address, data)))

    async def _carry_out(self, transfers: Sequence[Transfer]) -> list[Answer] | None:
        """Make the transfers in order, and return their answers, or None if a reset cuts them short."""
        raise NotImplementedError

    def _transfers_of(self, access: Transfer) -> list[Transfer]:
        return list(split(access, self._word_bytes))

    def _register_write(self, address: int, data: int) -> Transfer:
        if not 0 <= data < 1 << REGISTER_BITS:
            raise ValueError(f"{data} does not fit in the 32-bit register at {address:#x}")
        return self._in_reach(Transfer(True, int(address), int(data).to_bytes(_REGISTER_BYTES, "little")))

    def _in_reach(self, access: Transfer) -> Transfer:
        if access.address < 0 or access.address + len(access.data) > 1 << self._address_bits:
            bits = self._address_bits
            raise ValueError(f"the address {access.address:#x} is beyond the {bits} bits of the {self._title} host")
        return access

    async def _access(self, access: Transfer, line: str | None = None) -> Response | None:
        """Read or write. `line` is the user's line that asked for it, if that is not among the callers."""
        transfers = self._transfers_of(self._in_reach(access))
        description = f"{self._title} {'write to' if access.is_write else 'read of'} {access.address:#x}"
        with self._awaiting(description, line):
            answers = await self._carry_out(transfers)
        if answers is None:
            return None
        okay = all(answer.okay for answer in answers)
        if not access.is_write:
            access = access._replace(data=b"".join(map(self._bytes_read, transfers, answers)))
        for register in split(access, _REGISTER_BYTES) if self._observers else ():
            strobes, value = register.lanes(_REGISTER_BYTES)
            address = register.address - register.address % _REGISTER_BYTES
            for observe in self._observers:
                observe(RegisterAccess(access.is_write, address, value, strobes, okay))
        response = Response(access.data, AxiResp.OKAY if okay else AxiResp.SLVERR)
        return cast(Response, self._responses.watched(response, description, self.error_name))

    def _bytes_read(self, transfer: Transfer, answer: Answer) -> bytes:
        lane = transfer.address % self._word_bytes
        return answer.word.to_bytes(self._word_bytes, "little")[lane : lane + len(transfer.data)]
