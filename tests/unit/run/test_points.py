"""--param and the memory's flags are checked before anything is built."""

import shlex

import numpy as np
import pytest

from commands import CHECKOUT
from conv_accel_dv.configs import geometry_fault, random_geometry
from convdv import BusTiming, SetupError, Stall
from convdv.cli import main
from convdv.config.sim_config import SimConfig
from convdv.core.point import Point
from convdv.flows.regress.regression import prepare
from convdv.run.points import check_point
from system.simulators.designs import line_buffer_with

CONV_POOL = f"--device={CHECKOUT}/examples/conv_pool/device.py"
LINE_BUFFER = f"--device={CHECKOUT}/examples/line_buffer/device.py"
PLAN = 'version = 1\n[[feature]]\nname = "f"\ntests = ["*"]\n[[suite.smoke.runs]]\ntests = ["conv_fprop"]\njobs = 2\n'
TYPED = """module line_buffer_conv #(parameter bit On = 0, parameter real Gain = 1, parameter Mode = "FAST", File = "",
  parameter int unsigned Depth = 4, parameter byte Bias = 0); endmodule"""


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("sim conv_fprop --param Rows=3", "Rows must be one of 2, 4, 8, 16, not 3"),
        ("sim conv_fprop --param Rows=four", "not 'four'"),
        ("sim conv_fprop --param Rows=16", "Rows must be at most Cols"),
        ("sim conv_fprop --param Rows=2", "BusBytes must be at most 4 * Rows"),
        ("sim conv_fprop --param RowWords=65536", "from 2 to 65,535"),
        ("sim conv_fprop --param Rowz=4", "no parameter 'Rowz'"),
        ("sim conv_fprop --param Rows=4 --param Rows=8", "is both 4 and 8"),
        ("sim conv_fprop --latency 9 --memory python", "python memory has its own timing"),
        ("sim cycle_counts --record --bandwidth 2", "--record: "),
        ("model none.onnx --on golden --in-flight 2", "--in-flight: --on golden"),
        ("regress --param Rows=5", "Rows must be one of"),
        ("profile --c=4 --param Rows=4,8,5", "Rows=5: Rows must be one of"),
        ("profile --c=4 --estimate --baseline a.csv", "cannot go with --baseline"),
        (f"profile --c=4 --estimate {LINE_BUFFER}", "has no `predict_cycles"),
        (f"sim conv_fprop --bandwidth 2 {LINE_BUFFER}", "--bandwidth: line_buffer_conv is a streaming device"),
        (f"regress --param MaxWith=8 {LINE_BUFFER}", "did you mean 'MaxWidth'"),
        (f"sim conv_fprop --param Width=8 {CONV_POOL}", "conv_pool has no parameter 'Width'"),
    ],
)
def test_a_wrong_point_is_refused_before_anything_is_written(command, cause, tmp_path, capsys):
    assert main([*shlex.split(command), f"--out={tmp_path}/out"]) == 2
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("flag", ["--param=Rows", "--param=a b=1", "--param=A=1e999", "--latency=0", "--in-flight=1,2"])
def test_a_malformed_flag_is_refused(flag):
    with pytest.raises(SystemExit, match="2"):
        main(["sim", "conv_fprop", flag])


def test_a_value_must_suit_its_parameter(tmp_path):
    adapter = line_buffer_with(tmp_path)

    def check(**values):
        check_point(SimConfig(device=adapter, point=Point(tuple(values.items()))))

    (tmp_path / "line_buffer_conv.v").write_text(TYPED)
    check(On=1, Gain=0.5, Mode="SLOW", File="a.hex", Depth="8'hff", Bias="8'hff")
    for values, cause in (
        ({"On": 2}, "hold 2"),
        ({"On": "2'b10"}, "hold 2'b10"),
        ({"Depth": -1}, "hold -1"),
        ({"Depth": 1.5}, "a whole"),
        ({"Depth": "x"}, "a number"),
    ):
        with pytest.raises(SetupError, match=cause):
            check(**values)


def test_an_adapter_sees_the_parameters_as_it_is_made(tmp_path):
    path = line_buffer_with(
        tmp_path,
        """    def __init__(self, config, rtl):
        super().__init__(config, rtl)
        self.seen = self.parameters, self.configs[config]
""",
    )
    assert SimConfig(device=path, point=Point((("MaxWidth", 8),))).load_device().seen == ({"MaxWidth": 8},) * 2
    assert SimConfig(device=path).load_device().seen == ({}, {})


def test_the_stalls_stay_beside_a_fixed_timing():
    stalled = BusTiming(r=Stall(0.5, 3), min_latency=1, max_latency=9, in_flight=2)
    fixed = Point(latency=100, bandwidth=1).fixed_in(stalled)
    assert (fixed.r, fixed.min_latency, fixed.max_latency, fixed.in_flight) == (stalled.r, 100, 100, 2)
    assert fixed.slowdown > 16 * Point(latency=1).fixed_in(BusTiming()).slowdown


def test_random_geometries_are_legal_and_reach_the_ends():
    rng = np.random.default_rng(0)
    drawn = [random_geometry(rng) for _ in range(300)]
    assert not any(map(geometry_fault, drawn))
    assert {2, 65535} <= {point["RowWords"] for point in drawn} & {point["ColWords"] for point in drawn}
    assert len({(point["Rows"], point["Cols"], point["BusBytes"]) for point in drawn}) == 18


@pytest.mark.slow
def test_smoke_with_parameters_needs_one_build():
    regression = prepare(None, "smoke", 1, False, SimConfig(point=Point((("Rows", 4), ("Cols", 8)))))
    assert {run.sim_config.build_key.label for run in regression.runs} == {"tiny with Cols=8 Rows=4"}
    assert "cycle_counts" in regression.left_out[-1]
    assert "--param Cols=8 --param Rows=4" in regression.runs[0].command(1)


def test_a_plan_fixes_and_draws_points(tmp_path):
    def points(keys, seed=1, given=None):
        (tmp_path / "plan.toml").write_text(f'{PLAN}configs = ["tiny"]\n{keys}')
        runs = prepare(tmp_path / "plan.toml", "smoke", seed, False, SimConfig(point=given or Point())).runs
        return [run.sim_config.point for run in runs]

    keys = "param = { Cols = 8 }\nlatency = 5\nin_flight = 2"
    assert points(keys, given=Point(latency=7)) == [Point((("Cols", 8),), 7, None, 2)]
    keys = "random_params = 2\nparam = { RowWords = 99, ColWords = 99, Rows = 4 }"
    assert points(keys) == points(keys) != points(keys, seed=2)
    assert [dict(point.parameters)["Rows"] for point in points(keys)] == [4, 4]
    for keys, cause in (
        ("param = { Rows = 3 }", "Rows must"),
        ("param = { Rows = [4] }", "number"),
        ("latency = 0", "latency"),
    ):
        with pytest.raises(SetupError, match=cause):
            points(keys)
