"""The examples of docs/guides/coverpoints-and-probes.md, run from a folder outside the checkout."""

import csv
import json
import os
import re
import shutil

import pytest

from commands import CHECKOUT, convdv
from conv_accel_dv import ConvAccel
from convdv.config.sim_config import SimConfig
from convdv.core.errors import SetupError
from convdv.coverage.closure import bins_of, closure_cases
from convdv.flows.regress.regression import own_plan

MANUAL = (CHECKOUT / "docs/guides/coverpoints-and-probes.md").read_text()
EXAMPLES = dict(re.findall(r"```\w+\n(?:#|//) (\w+\.\w+)\n(.*?)```", MANUAL, re.DOTALL))
ONE_JOB = ("sim", "conv_fprop", "--count", 1, "--seed", 1)


@pytest.fixture
def folder(tmp_path):
    shutil.copytree(CHECKOUT / "tests/pin_driven", tmp_path, dirs_exist_ok=True)
    for name, text in EXAMPLES.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def with_coverpoints(folder, text):
    (folder / "device.py").write_text(
        (folder / "device.py").read_text().replace("    top = ", f"    coverpoints = [{text}]\n    top = ")
    )
    edit(folder / "device.py", "import Arrays,", "import Coverpoint, Cross, Arrays,")
    return SimConfig(device=folder / "device.py").load_device()


def test_the_examples_are_short():
    assert len(EXAMPLES) == 6
    assert max(text.count("\n") for text in EXAMPLES.values()) < 25


@pytest.mark.slow
def test_own_bins_are_planned_closed_and_exported(folder):
    outcome = convdv("regress", "--device", "planned.py", "--close", "--no-debug", "--out", "out", cwd=folder)
    assert outcome.status == 0, outcome
    (feature,) = json.loads((folder / "out/results.json").read_text())["features"]
    assert [(it["name"], it["hit"], it["total"]) for it in feature["cover"]] == [
        ("width_by_tail", 4, 4),
        ("sign", 1, 1),
    ]
    assert "full_line,whole_words" in (folder / "out/coverage/functional.xml").read_text()


def test_a_predicate_that_raises_is_named(folder):
    edit(folder / "covered.py", '["out"]', '["y"]')
    outcome = convdv(*ONE_JOB, "--device", "covered.py", cwd=folder)
    assert outcome.status == 2, outcome
    assert re.search(r"covered.py:\d+: the bin negative of the coverpoint sign raised KeyError: 'y'", outcome.err)


def test_a_bin_out_of_reach_stays_in_the_totals(folder):
    device = with_coverpoints(folder, 'Cross("x", "dtype", Coverpoint("n", {"huge": lambda it: it.job.n > 99}))')
    assert [name for name in bins_of(device) if name.startswith("x/")] == ["x/int8,huge"]
    assert not device.refusal(closure_cases(["x/int8,huge"], 1, device)[0].load(device).job)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('Cross("x", "dtyp")', "unknown coverpoint 'dtyp'; did you mean 'dtype'"),
        ('Coverpoint("x", {"a": bool}), Coverpoint("x", {"a": bool})', "already a bin named x/a"),
        ('Coverpoint("x", {"a/b": bool})', "'a/b' cannot name"),
        ('Coverpoint("x", {"a": 3})', "must be a function of a sample"),
        ('"dtype"', "must be a list of Coverpoint and Cross"),
    ],
)
def test_a_wrong_declaration_is_refused(folder, text, message):
    with pytest.raises(SetupError, match=message):
        bins_of(with_coverpoints(folder, text))


def test_counters_reach_the_table_and_a_csv_that_reads_back(folder):
    (folder / "shapes").write_text("mb1ic4oc2ih5kh3\n")
    edit(folder / "device.py", '"relu":', '"layout": None, "out_layout": None, "filter_layout": None, "relu":')
    outcome = convdv("profile", "--from", "shapes", "--device", "counted.py", "--out", "out", cwd=folder)
    assert outcome.status == 0, outcome
    (row,) = csv.DictReader((folder / "out/profile.csv").read_text().splitlines())
    assert row["weight_beats"] == "18"
    assert re.search(rf"bytes +weights\n.* {18 / int(row['cycles']):.1%}\n", outcome.out)
    again = convdv("profile", "--from", "out/profile.csv", "--emit", "jobs", cwd=folder)
    assert (again.status, again.err) == (0, "")


@pytest.mark.slow
def test_a_probe_names_the_stage(folder):
    edit(folder / "line_buffer_conv.v", "sum = 0;", "sum = 1;")
    outcome = convdv(*ONE_JOB, "--device", "probed.py", "--shrink-seconds", 0, cwd=folder)
    assert re.search(r"adder, .*a sum is wrong", outcome.out), outcome


def test_a_plug_in_is_found_by_its_name(folder):
    site = folder / "site"
    shutil.copytree(CHECKOUT / "tests/pin_driven", site / "lines_dv")
    (site / "lines_dv/__init__.py").write_text("from .device import LineBuffer\n")
    (info := site / "lines_dv-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: lines_dv\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[convdv.devices]\nlines = lines_dv:LineBuffer\nbroken = absent:Device\n")
    env = os.environ | {"PYTHONPATH": str(site)}
    outcome = convdv(*ONE_JOB, "--device", "lines", cwd=folder, env=env)
    assert outcome.status == 0, outcome
    assert "the plug-in broken is not installed" in convdv(*ONE_JOB, "--device", "broken", cwd=folder, env=env).err


def test_a_subclass_has_its_own_geometry_and_no_inherited_plan(tmp_path):
    (tmp_path / "wide.py").write_text(
        "import conv_accel_dv\nclass Wide(conv_accel_dv.ConvAccel):\n"
        '    configs = {"default": {"Rows": 4, "Cols": 16}}\n'
    )
    wide = SimConfig(device=tmp_path / "wide.py")
    geometry = wide.load_device().geometry
    assert (geometry.rows, geometry.cols, geometry.bus_bytes) == (4, 16, 16)
    assert (own_plan(wide), own_plan(SimConfig())) == (None, ConvAccel.plan)
