"""cocotbext-axi's subordinate, as a second opinion on the harness's memory."""

from typing import Any

import numpy as np
from cocotbext.axi import AxiBus, AxiSlave

from convdv.core.timing import BusError, BusTiming
from convdv.ports.stream.pauses import pauses

from .models import quieten

_JUNK = 0xA5


def replaceable_port(port: Any) -> Any:
    """Return the `convdv_python_port` within an instance of `convdv_axi_port`, or None if it is not the main one."""
    main = port._get("gen_main")
    return None if main is None else main.u_python


class PythonMemory:
    """An AxiSlave on a `convdv_python_port`. Of a timing it takes only the stalls; the rest is the model's own."""

    def __init__(self, port: Any, clock: Any, reset_n: Any, target: object) -> None:
        """`target` has the coroutines `read` and `write`, which reach the memory's bytes."""
        quieten(port)
        slave = AxiSlave(AxiBus.from_prefix(port, "bus"), clock, reset_n, target, reset_active_level=False)
        read, write = slave.read_if, slave.write_if
        self._channels = (read.ar_channel, read.r_channel, write.aw_channel, write.w_channel, write.b_channel)
        self._error: BusError | None = None
        self._sent = {"read": 0, "write": 0}
        self._junk = int.from_bytes(bytes([_JUNK]) * read.byte_lanes)
        self._intercept(read.r_channel, "read")
        self._intercept(write.b_channel, "write")

    def begin_job(self, timing: BusTiming, seed: int, error: BusError | None) -> None:
        """Take on a job's stalls, and the error response that is due."""
        self.end_job()
        self._error = error
        self._sent = {"read": 0, "write": 0}
        for number, (channel, stall) in enumerate(zip(self._channels, timing.stalls, strict=True)):
            if stall.chance:
                channel.set_pause_generator(pauses(stall, np.random.default_rng([seed, number])))

    def end_job(self) -> None:
        for channel in self._channels:
            channel.clear_pause_generator()
            channel.pause = False

    def _intercept(self, channel: Any, direction: str) -> None:
        """Inject errors as responses are sent, since the model's target cannot tell one burst from the next."""
        send = channel.send

        async def send_or_fail(response: Any) -> None:
            error = self._error
            if error is not None and (error.channel, error.index) == (direction, self._sent[direction]):
                if direction == "read":
                    response.rresp, response.rdata = error.code, self._junk
                else:
                    response.bresp = error.code
            self._sent[direction] += 1
            await send(response)

        channel.send = send_or_fail
