"""Today's adapter on a copy of release 0.1.0's RTL, without a build. registers.json is that release's register map."""

import json
import shutil
from collections import defaultdict
from pathlib import Path

import pytest

from commands import CHECKOUT
from conv_accel_dv.device import ConvAccel
from conv_accel_dv.encode import encode
from conv_accel_dv.plan import plan
from conv_accel_dv.revisions import registers_of
from convdv.core.device import refusal_of
from convdv.suites.conv import ConvFp16, ConvFprop, ConvLayouts, ConvSplitK
from convdv.suites.pool import PoolAvg, PoolMax, Transpose
from convdv_golden import make_job

RELEASED = json.loads((Path(__file__).parent / "0.1.0/registers.json").read_text())
IMAGE = {"n": 1, "c": 4, "size": [5, 5], "dtype": "int8"}


@pytest.fixture
def older(tmp_path):
    shutil.copytree(CHECKOUT / "rtl/common", tmp_path / "common")
    package = tmp_path / "common/conv_pkg.sv"
    package.write_text("".join(line for line in package.read_text().splitlines(True) if "Revision" not in line))
    return ConvAccel("tiny", tmp_path)


def test_the_registers_of_revision_1_are_the_released_ones_and_the_abort():
    assert {
        path: [address, {name: [lsb, width] for name, width, lsb, *_ in fields if name not in ("abort", "aborted")}]
        for path, (address, fields) in registers_of(1).items()
    } == RELEASED


@pytest.mark.parametrize("test", [ConvFprop, ConvLayouts, ConvSplitK, ConvFp16, PoolMax, PoolAvg, Transpose])
def test_plain_jobs_need_only_released_fields(test, older):
    for spec in test.specs(1, 8):
        for launch in plan(spec.load(older).job, defaultdict(int), older.geometry):
            for path, fields in encode(launch, older.geometry.revision).items():
                assert fields.keys() == RELEASED[path][1].keys()
                assert all(value < 1 << RELEASED[path][1][name][1] for name, value in fields.items())


@pytest.mark.parametrize(
    "keys",
    [
        {"op": "conv_fprop", "k": 2, "filter": 3, "requant": "float", "scale": 0.5},
        {"op": "conv_fprop", "k": 2, "filter": 3, "dtype": "uint8"},
        {"op": "pool_fwd", "pool": "max", "filter": 2, "stride": 2, "ceil_mode": True},
        {"op": "add", "dtype": "float32"},
    ],
)
def test_later_jobs_are_refused_with_the_revision(keys, older):
    job = make_job(**IMAGE | keys)
    assert refusal_of(ConvAccel("tiny", CHECKOUT / "rtl"), job) is None
    assert "this copy of the RTL is of revision 1" in refusal_of(older, job)
