"""The words for the stalls that a failure needs, and for what a pass left out."""

from commands import CHECKOUT
from convdv.check.caveats import caveats
from convdv.config.sim_config import SimConfig
from convdv.core.results import STALLS, Result, Tally
from convdv.core.timing import BusTiming, Stall
from convdv.flows.debug.stalls import needed_stalls


def test_a_steady_pace_is_named():
    device = SimConfig(device=CHECKOUT / "examples/line_buffer/device.py").load_device()
    words = needed_stalls(BusTiming(r=Stall.steady(32), w=Stall(0.5, 3)), device)
    assert words.startswith("a steady pace of one beat in 32 on the inputs and stalls on the outputs;")


def test_caveats_follow_from_the_results():
    device = SimConfig().load_device()
    metrics = {"cycles": 9, "outputs": 1}
    thorough = [Result("a", metrics=metrics | {"sum_bits": 32}, exercised=(STALLS, name)) for name in device.scenarios]
    assert caveats(device, Tally(thorough)) == []
    weak = Result(
        "a", metrics=metrics | {"sum_bits": 12, "outputs": 20, "acc_bits": 20, "saturated": 19, "ignored_outputs": 1}
    )
    assert caveats(device, Tally([*thorough[1:], weak])) == [
        "not exercised in this run: the scenario registers",
        f"the adapter ignored the stalls of pauses.outputs in 1 of {len(thorough) - 1} jobs",
        "the largest sum needed 12 of the accumulator's 20 bits",
        f"19 of {len(thorough) + 19} outputs lay at a clamp, where a wrong sum does not show",
    ]
