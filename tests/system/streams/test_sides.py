"""AXI-Stream's rules beyond the handshake, the long quiet period, and the options that need a waiver."""

from pathlib import Path

import numpy as np
import pytest

from convdv import BusTiming, Case, InputStream, OutputStream, ResetPin, SetupError
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Conditions
from convdv.ports.stream.options import as_waived
from convdv.ports.stream.sides import Beats, with_null_lanes_inverted
from convdv.run.launch import simulate
from convdv_golden import make_job, random_inputs

ADAPTER = """
from convdv import InputStream, OutputStream, ResetPin, StreamingDevice, pack, unpack


class Relay(StreamingDevice):
    top, sources = "relay", [{source!r}]
    limits = {{"op": ["pool_fwd"], "pool": ["avg"], "dtype": ["int8"], "filter": [1], "stride": [1]}}
    skip_checks = dict.fromkeys({waived!r}, "a test")
    rst = ResetPin("rst")
    into = InputStream("s")
    out = OutputStream(data="m_tdata", valid="m_tvalid", ready="m_tready")

    def connect(self, parent):
        self.dut.fault.value = {fault}

    async def run(self, job, inputs, pauses):
        self.into.send(pack(inputs["x"][..., None], 8), keep=1)
        beats = await self.out.receive(job.result.shape, {expected})
        return {{"out": unpack(beats.data, 8)[..., 0]}}
"""


def failure_of(folder, fault, waived=(), expected="last=1"):
    source = str(Path(__file__).with_name("relay.sv"))
    adapter = folder / "relay.py"
    adapter.write_text(ADAPTER.format(source=source, fault=fault, waived=waived, expected=expected))
    job = make_job(op="pool_fwd", pool="avg", dtype="int8", n=1, c=1, size=[2, 3], filter=1, stride=1)
    inputs = random_inputs(job, np.random.default_rng(0))
    case = Case("job", job, inputs, conditions=Conditions(timing=BusTiming(junk=True)))
    (result,) = simulate(SimRequest(SimConfig(device=adapter), [case]), folder)
    return result.failure


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (1, "the stream out is valid during reset: m_tvalid is high after 3 cycles"),
        (2, "has m_tkeep = 0 after 0 beats"),
        (3, "differ"),
        (4, "has m_tstrb high where m_tkeep is low"),
        (5, "differ"),
        (6, "1 beat too many in the long quiet period"),
    ],
)
def test_each_check_can_fail(tmp_path, fault, words):
    assert words in failure_of(tmp_path, fault).summary


@pytest.mark.parametrize(("fault", "waived"), [(0, ()), (1, ("valid_in_reset",)), (2, ("null_bytes",))])
def test_a_sound_device_and_a_waived_fault_pass(tmp_path, fault, waived):
    assert failure_of(tmp_path, fault, waived) is None


def test_a_last_that_is_never_looked_at_needs_a_waiver(tmp_path):
    with pytest.raises(SetupError, match=r"never looks at m_tlast.*stream_last"):
        failure_of(tmp_path, 0, expected="")
    assert failure_of(tmp_path, 6, ("stream_last", "quiet_period"), expected="") is None


def test_to_read_a_side_signal_is_to_look_at_it():
    seen = set()
    beats = Beats(seen, data=np.zeros(1), last=np.ones(1), user=np.ones(1))
    assert beats.last.all()
    assert seen & {"last", "user"} == {"last"}


def test_a_keep_bit_may_stand_for_several_bytes():
    columns = {"data": np.zeros((2, 2), np.uint32), "keep": np.array([[0b101], [0b111]], np.uint32)}
    assert with_null_lanes_inverted(columns, {"data": 48, "keep": 3}).tolist() == [[0xFFFF0000, 0], [0, 0]]


@pytest.mark.parametrize(
    ("declaration", "check"),
    [
        (OutputStream("y", strict=False), "stream_handshakes"),
        (OutputStream("y", quiet=None), "surplus_beats"),
        (OutputStream("y", stalls=False), "stream_stalls"),
        (InputStream("x", junk=False), "stream_junk"),
        (ResetPin("rst", mid_job=False), "mid_job_resets"),
    ],
)
def test_an_option_that_switches_a_check_off_needs_a_waiver(declaration, check):
    with pytest.raises(SetupError, match=rf"Block\.pin: .*{check}"):
        as_waived("Block", {"pin": declaration}, ())
    assert as_waived("Block", {"pin": declaration}, [check]) == {"pin": declaration}


def test_a_waiver_holds_for_the_streams_with_its_option_or_else_for_all():
    def strict(**streams):
        return [stream.strict for stream in as_waived("Block", streams, ["stream_handshakes"]).values()]

    assert strict(a=OutputStream("a"), b=OutputStream("b")) == [False, False]
    assert strict(a=OutputStream("a"), b=OutputStream("b", strict=False)) == [True, False]
