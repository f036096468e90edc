"""AXI-Stream and other valid/ready ports. C++ drives them, and Python works once for each transfer."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import ClassVar

from convdv.ports.base import Bench, Port
from convdv.ports.naming import Naming, named_as_roles
from convdv.ports.pins import check_count
from convdv.ports.wiring import Wrapper

ENGINE_SOURCE = Path(__file__).with_name("convdv_streams.cpp")
ENGINE_HDL = Path(__file__).with_name("convdv_stream_news.sv")

AXI_STREAM_ROLES = ("data", "valid", "ready", "last", "user", "keep", "strb", "id", "dest")

_BEAT_NAMES = {
    "valid": "tvalid|valid|vld|val|dv",
    "data": "tdata|data|bits|dat|payload|din|dout|pixel",
    **{side: f"t{side}|{side}" for side in ("last", "user", "keep", "strb", "id", "dest")},
    **named_as_roles("first sof eof eol sop eop"),
}
_READY_NAMES = {"ready": "tready|ready|rdy"}
_FIFO_SUFFIXES = {"emptyn": "empty_n", "fulln": "full_n"}


def spellings(prefix: str, role: str) -> tuple[str, str]:
    """Return the names that an AXI-Stream signal may have."""
    return f"{prefix}_t{role}", f"{prefix}_T{role.upper()}"


@dataclass(frozen=True)
class Stream(Port):
    """What input and output streams share."""

    prefix: str | None = None
    _: KW_ONLY
    data: str | None = None
    valid: str | None = None
    ready: str | None = None
    sides: Mapping[str, str] = field(default_factory=dict)
    clock: str | None = None
    stalls: bool = True
    fifo: bool = False

    naming: ClassVar[Naming]
    fifo_naming: ClassVar[Naming]
    checks: ClassVar = {
        "stream_handshakes": "the handshake of output streams and of FIFOs",
        "valid_in_reset": "that output streams are not valid in a reset",
        "surplus_beats": "surplus beats of output streams",
        "null_bytes": "TKEEP and TSTRB of output streams",
        "stream_last": "TLAST of output streams",
        "stream_sides": "TUSER, TID, TDEST and other side signals of output streams",
        "stream_junk": "junk on input streams while they are not valid",
        "stream_stalls": "stalls of the streams with stalls=False",
    }

    def __post_init__(self) -> None:
        if not (self.prefix or self.data):
            raise ValueError("a stream needs an AXI-Stream prefix, or its `data` port")
        if self.fifo and self.prefix:
            self._name_fifo_ports(self.prefix)
        if not isinstance(self.sides, Mapping) or {"data", "valid", "ready", "count"} & self.sides.keys():
            raise ValueError("sides must be a dict of ports, by names other than data, valid, ready and count")
        for port in (self.prefix, self.data, self.valid, self.ready, self.clock, *self.sides.values()):
            if not isinstance(port, str | None):
                raise ValueError(f"a port is given by its name, not as {port!r}")

    def _name_fifo_ports(self, prefix: str) -> None:
        """Put the ports' names, as HLS makes them, in the place of the prefix."""
        object.__setattr__(self, "prefix", None)
        for role, suffix in {**self.fifo_naming.inputs, **self.fifo_naming.outputs}.items():
            object.__setattr__(self, role, getattr(self, role) or f"{prefix}_{_FIFO_SUFFIXES.get(suffix, suffix)}")

    def wire(self, name: str, wrapper: Wrapper) -> None:
        # The engine drives the signals, so the wrapper only needs to know that they are spoken for.
        wrapper.used.update(port for port in (self.data, self.valid, self.ready, *self.sides.values()) if port)
        if prefix := self.axi_prefix:
            wrapper.used.update(spelling for role in AXI_STREAM_ROLES for spelling in spellings(prefix, role))

    @property
    def axi_prefix(self) -> str | None:
        """The prefix of its ports, if it is declared with one or its `valid` is named as AXI-Stream's."""
        prefix, _, role = (self.valid or "").rpartition("_")
        return self.prefix or (prefix if role.lower() == "tvalid" else None)

    def attach(self, name: str, bench: Bench) -> object:
        from .agent import Streams  # only a simulator needs cocotb

        return bench.shared_agent(Streams).add(name, self)


@dataclass(frozen=True, kw_only=True)
class InputStream(Stream):
    """Beats into the device. In the simulator its name gives a driver with `send` and `sent`.

    Args:
        prefix: That of AXI-Stream ports, such as `s_axis` for `s_axis_tdata`.
        data: The port of the data, in place of the prefix's.
        valid: The same for valid. A stream without one gives a beat in every cycle.
        ready: The same for ready. A stream without one never waits for the device.
        sides: More ports that travel with each beat, by names of your choice.
        clock: The port of a `ClockPin`, if it does not run on the main clock.
        stalls: False never stalls it, and needs the waiver `stream_stalls`.
        junk: False keeps the last beat while valid is low, and needs the waiver `stream_junk`.
        fifo: Whether it is an HLS `ap_fifo`, with `PREFIX_dout`, `_empty_n` and `_read`. An empty one must not be read.
    """

    junk: bool = True

    naming = Naming("input stream", _BEAT_NAMES, _READY_NAMES, ["valid data"])
    fifo_naming = Naming("input FIFO", {"data": "dout", "valid": "emptyn"}, {"ready": "read"}, ["data valid ready"])

    @property
    def can_stall(self) -> bool:
        """Whether the bench can hold a beat back."""
        return self.stalls and bool(self.prefix or self.valid)


@dataclass(frozen=True, kw_only=True)
class OutputStream(Stream):
    """Beats out of the device. In the simulator its name gives a monitor with `receive`.

    Args:
        prefix: That of AXI-Stream ports, such as `m_axis` for `m_axis_tdata`.
        data: The port of the data, in place of the prefix's.
        valid: The same for valid.
        ready: The same for ready. A stream without one is never refused.
        sides: More ports that travel with each beat, by names of your choice.
        clock: The port of a `ClockPin`, if it does not run on the main clock.
        stalls: False never stalls it, and needs the waiver `stream_stalls`.
        strict: False lets it withdraw or change a beat, and needs the waiver `stream_handshakes`.
        quiet: Cycles after each job in which it must give no beat. None needs the waiver `surplus_beats`.
        fifo: Whether it is an HLS `ap_fifo`, with `PREFIX_din`, `_write` and `_full_n`. A full one must not be written.
    """

    strict: bool = True
    quiet: int | None = 100

    naming = Naming("output stream", _READY_NAMES, _BEAT_NAMES, ["valid data"])
    fifo_naming = Naming("output FIFO", {"ready": "fulln"}, {"data": "din", "valid": "write"}, ["data valid ready"])

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.prefix or self.valid):
            raise ValueError("an output needs an AXI-Stream prefix, or its `valid` port")
        if self.quiet is not None:
            check_count("quiet", self.quiet)

    @property
    def can_stall(self) -> bool:
        """Whether the bench can refuse a beat."""
        return self.stalls and bool(self.prefix or self.ready)
