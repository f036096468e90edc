"""Collects the SystemVerilog with which ports connect themselves in a generated wrapper."""

import re
from collections.abc import Collection, Iterator, Mapping

from convdv.core.errors import SetupError, suggest
from convdv.core.modules import Module, ModulePort

from .naming import Signal

MAIN_CLOCK = "bench_clk"
MAIN_RESET = "bench_rst_n"
# VHDL and old Verilog allow ports such as `input` and `final`. No keyword has a capital, or ends as `_i` and `_o` do.
_MAYBE_A_KEYWORD = re.compile(r"[a-z0-9_]*[a-z0-9]{2}")


def wire_of(port: ModulePort) -> str:
    """Return the wrapper's wire for a port of the device. It has the port's name."""
    return escaped(port.name)


def escaped(name: str) -> str:
    """Return a name as Verilog, escaped if it might be a keyword."""
    if re.fullmatch(r"[A-Za-z_]\w*", name) and not _MAYBE_A_KEYWORD.fullmatch(name):
        return name
    return f"\\{name} "


def instance_lines(
    module: str, parameters: Mapping[str, object], name: str, connections: Mapping[str, str]
) -> list[str]:
    """Return the lines of a module's instance."""
    values = ", ".join(f".{key}({value})" for key, value in parameters.items())
    header = f"{module} #({values}) {name} (" if values else f"{module} {name} ("
    pins = ",\n".join(f"    .{pin}({wire})" for pin, wire in connections.items())
    return [header, *pins.splitlines(), ");"]


class Wrapper:
    """The wrapper around a device, while its ports add to it."""

    def __init__(self, device: Module, owner: str, engine_drives_clocks: bool) -> None:
        self.device = device
        self.engine_drives_clocks = engine_drives_clocks  # then further clocks are pins, and not made in HDL
        self.lines: list[str] = []
        self.starts: list[str] = []  # each is high in the cycle in which a launch starts
        self.done: str | None = None  # rises when a launch ends
        self.drivers: dict[str, str] = {}  # for each input of the device that HDL drives, the declaration's name
        self.bus_signals: set[str] = set()  # the names that Python has no need to see
        self.used: set[str] = set()  # the names of the other ports that are declared
        self._owner = owner
        self._clock_resets: dict[str, str] = {}
        self._taken: set[str] = set()

    def error(self, name: str, cause: str) -> SetupError:
        """Return an error about the declaration of that name."""
        return SetupError(f"{self.label(name)}: {cause}")

    def label(self, name: str) -> str:
        """Return how a message names a declaration."""
        return f"{self._owner}.{name}"

    def unused_ports(self) -> list[ModulePort]:
        """Return the device's ports that no declaration has named or found."""
        return [port for port in self.device.ports if port.name not in self.used | self.bus_signals]

    def port(self, name: str, port: str, direction: str, is_bit: bool = False) -> ModulePort:
        """Return the port that the declaration `name` asks for, or raise SetupError."""
        ports = {candidate.name: candidate for candidate in self.device.ports}
        if port not in ports:
            raise self.error(name, f"{self.device.name} has no port '{port}'{suggest(port, ports)}")
        found = ports[port]
        if found.direction != direction:
            raise self.error(name, f"'{port}' must be an {direction} of {self.device.name}")
        if found.unpacked or (is_bit and found.width != 1):
            raise self.error(name, f"'{port}' must be {'one bit' if is_bit else 'a plain vector'}")
        self.used.add(port)
        return found

    def claim(self, name: str, port: ModulePort) -> None:
        """Record that the declaration `name` drives an input of the device."""
        other = self.drivers.setdefault(port.name, name)
        if other != name:
            raise self.error(name, f"it drives the port '{port.name}', and so does `{other}`")

    def assign(self, name: str, port: ModulePort, value: str) -> None:
        """Drive an input of the device with an expression."""
        self.claim(name, port)
        self.lines.append(f"assign {wire_of(port)} = {value};")

    def end_when(self, name: str, event: str) -> None:
        """Record that the declaration `name` ends a launch when an expression rises."""
        if self.done:
            raise self.error(name, "a device has at most one DonePin or ApControl; combine them in a module around it")
        self.done = event

    def add_clock(self, port: str, reset_n: str) -> None:
        """Record the active-low reset that goes with a further clock."""
        self._clock_resets[port] = reset_n

    def clock_and_reset(self, name: str, clock: str | None) -> tuple[str, str]:
        """Return the wires of a clock and of its active-low reset. None names the main clock."""
        if clock is None:
            return MAIN_CLOCK, MAIN_RESET
        return wire_of(self.port(name, clock, "input", is_bit=True)), self._clock_resets.get(clock, MAIN_RESET)

    def on_main_clock(self, wire: str, event: str, clock: str | None) -> str:
        """Return a signal that the main clock is sure to see high once for each edge of `clock` with `event`.

        `wire` is a free name for it.
        """
        if clock is None:
            return event
        edge = wire_of(self.port(wire, clock, "input", is_bit=True))
        self.lines += [
            f"logic {wire}_toggle_q = 1'b0, {wire}_seen_q = 1'b0;",
            f"always @(posedge {edge}) if ({event}) {wire}_toggle_q <= !{wire}_toggle_q;",
            f"always @(posedge {MAIN_CLOCK}) {wire}_seen_q <= {wire}_toggle_q;",
        ]
        return f"({wire}_toggle_q != {wire}_seen_q)"

    def is_first(self, role: str) -> bool:
        """Return True for the first caller that asks for a role which only one port can have."""
        is_free = role not in self._taken
        self._taken.add(role)
        return is_free


class Wiring:
    """One bus in the generated wrapper. It gives the device's signals by their roles, and takes instances.

    Attributes:
        name: The name of the bus's instance, `u_` and the declaration's name.
        wrapper: The whole wrapper.
    """

    def __init__(
        self,
        declaration: str,
        signals: Mapping[str, Signal],
        wrapper: Wrapper,
        clock: str | None,
        byte_addresses: Collection[str] = (),
    ) -> None:
        self._byte_addresses = byte_addresses
        self.name = f"u_{declaration}"
        self.wrapper = wrapper
        self._declaration = declaration
        self._signals = signals
        self._clock = clock
        self._lane, self._lanes = 0, 1
        self._driven: set[str] = set()

    def has(self, role: str) -> bool:
        """Return whether the device has a signal in this role."""
        return role in self._signals

    def width(self, *roles: str) -> int:
        """Return the bits of the widest signal among these roles, or 0 if the device has none."""
        widths = [self._signals[role].port.width + self._missing_bits(role) for role in roles if self.has(role)]
        return max(widths, default=0) // self._lanes

    def error(self, cause: str) -> SetupError:
        """Return an error about this bus's declaration."""
        return self.wrapper.error(self._declaration, cause)

    def read(self, role: str, width: int = 1, absent: str = "'0") -> str:
        """Return an expression of `width` bits for a signal of the device, active high. `absent` stands in for it."""
        if not self.has(role):
            return absent
        if self.width(role) > width:
            port = self._signals[role].port.name
            raise self.error(f"{port} has {self.width(role)} bits, and as `{role}` it can have at most {width}")
        value = self._slice(role)
        if missing := self._missing_bits(role):
            value = f"{{{value}, {missing}'b0}}"
        if self._signals[role].is_low:
            value = f"{{~{value}}}"  # the braces keep the cast from widening it before it is inverted
        return value if self.width(role) == width else f"{width}'({value})"

    def drive(self, role: str, width: int = 1) -> str:
        """Return a wire of `width` bits that leads to an input of the device, or nothing if it has no such input."""
        if not self.has(role):
            return ""
        missing = self._missing_bits(role)
        if self.width(role) == width and not (self._signals[role].is_low or missing):
            self._claim(role)
            return self._slice(role)
        wire = f"{self.name}_{role}"
        self.wrapper.lines.append(f"logic [{width - 1}:0] {wire};")
        self.assign_from(role, wire)
        return wire

    def assign_from(self, role: str, wire: str) -> None:
        """Drive an input of the device, if it has that input, with as many bits of a wire as it takes."""
        if self.has(role):
            missing = self._missing_bits(role)
            value = f"{wire} >> {missing}" if missing else wire
            self.assign(role, f"{self.width(role) - missing}'({value})")

    def assign(self, role: str, value: str) -> None:
        """Drive an input of the device with an active-high expression, if it has that input."""
        if self.has(role):
            self._claim(role)
            level = f"~{value}" if self._signals[role].is_low else value
            self.wrapper.lines.append(f"assign {self._slice(role)} = {level};")

    def byte_enables(self, role: str, data_bytes: int) -> str:
        """Return an expression with a bit for each byte. It is all ones if the device has no signal in this role."""
        if self.has(role) and self.width(role) != data_bytes:
            port = self._signals[role].port.name
            raise self.error(f"{port} has {self.width(role)} bits, and needs one for each of {data_bytes} bytes")
        return self.read(role, data_bytes, absent="'1")

    def start_when(self, event: str) -> None:
        """Start a launch at each edge of the bus's clock at which an expression holds."""
        self.wrapper.starts.append(self.wrapper.on_main_clock(f"{self.name}_start", event, self._clock))

    def end_when(self, event: str) -> None:
        """End a launch when an expression on the main clock rises."""
        self.wrapper.end_when(self._declaration, event)

    def instance(
        self, module: str, parameters: Mapping[str, object], connections: Mapping[str, str], suffix: str = ""
    ) -> None:
        """Add an instance, named `name` and the suffix. Its inputs `clk_i` and `rst_ni` are connected here."""
        clock, reset_n = self.wrapper.clock_and_reset(self._declaration, self._clock)
        pins = {"clk_i": clock, "rst_ni": reset_n, **connections}
        self.wrapper.lines += instance_lines(module, parameters, self.name + suffix, pins)

    def lanes(self, count: int) -> Iterator["Wiring"]:
        """Yield a wiring for each of several buses that lie side by side in the same vectors."""
        for lane in range(count):
            wiring = Wiring(self._declaration, self._signals, self.wrapper, self._clock, self._byte_addresses)
            wiring.name = f"{self.name}_{lane}" if count > 1 else self.name
            wiring._lane, wiring._lanes, wiring._driven = lane, count, self._driven
            yield wiring

    def tie_off_the_rest(self) -> None:
        """Drive 0 on each input of the bus that nothing has driven."""
        for role, signal in self._signals.items():
            if signal.port.direction == "input" and role not in self._driven:
                self.assign(role, "'0")

    def _missing_bits(self, role: str) -> int:
        """Return how many of its lowest bits a byte address leaves out."""
        return max(0, self._signals[role].port.low_index) if role in self._byte_addresses else 0

    def _claim(self, role: str) -> None:
        self._driven.add(role)
        self.wrapper.claim(self._declaration, self._signals[role].port)

    def _slice(self, role: str) -> str:
        wire, width = wire_of(self._signals[role].port), self.width(role)
        if self._lanes == 1 or width == 0:  # a signal that is narrower than the number of lanes serves them all
            return wire
        return f"{wire}[{self._lane * width} +: {width}]"


def quoted(text: str) -> str:
    """Return text as a Verilog string."""
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
