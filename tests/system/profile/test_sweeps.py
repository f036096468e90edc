"""`convdv profile` across points of the design space."""

import csv
import json

import pytest

from commands import CHECKOUT, convdv, entries

PROBLEMS = ("--c=3", "--k=1,2", "--h=8", "--w=8", "--pad_h=0", "--pad_w=0")


@pytest.fixture
def run(tmp_path):
    """Return a function that runs a command on the line buffer, whose one parameter is MaxWidth."""
    device = CHECKOUT / "examples/line_buffer/device.py"
    return lambda *arguments: convdv(*arguments, "--device", device, "--no-debug", cwd=tmp_path)


def table(path):
    with path.open() as stream:
        return list(csv.DictReader(stream))


@pytest.mark.slow
def test_a_sweep_is_one_table_and_a_baseline_for_its_own_points(run, tmp_path):
    swept = run("profile", *PROBLEMS, "--param", "MaxWidth=4,32", "--out=out", "--output=swept.csv")
    assert swept.status == 1, swept  # the narrow line buffer cannot hold a row
    rows = [(row["parameters"], row["Disposition"]) for row in table(tmp_path / "swept.csv")]
    assert rows == [("MaxWidth=4", "failed")] * 2 + [("MaxWidth=32", "passed")] * 2
    assert [line.split()[:3] for line in swept.out.splitlines() if line.startswith("total")] == [
        ["total", "4", "0"],
        ["total", "32", "2"],
    ]
    assert "--param MaxWidth=4" in swept.line("replay")
    assert (tmp_path / "out/profile.png").read_bytes().startswith(b"\x89PNG")

    assert run("profile", "--baseline=swept.csv", "--out=out").status == 0
    assert len(entries(tmp_path / "out")) == 2
    assert json.loads((tmp_path / "out/results.json").read_text())["parameters"] == {"MaxWidth": 32}
    other = run("profile", "--baseline=swept.csv", "--param=MaxWidth=4")
    assert (other.status, "do not apply" in other.err) == (2, True), other
