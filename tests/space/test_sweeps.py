"""`convdv profile` across points, measured and estimated."""

import csv
import json

from commands import entries
from convdv.cli import main
from convdv.core.point import Point
from convdv.core.results import Result
from convdv.flows.profile.metrics import Row, Sheet
from convdv.flows.profile.plots import byte_limits

PROBLEMS = ("--c=3", "--k=1,2", "--h=8", "--w=8", "--pad_h=0", "--pad_w=0")


def table(path):
    with path.open() as stream:
        return list(csv.DictReader(stream))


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


def test_estimates_need_no_simulator_and_pass_nothing(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("CONVDV_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    assert main(["profile", "--k=32,64", "--estimate", "--param=Rows=4,8", "--latency=32,100", "--out=out"]) == 0
    assert "est. cycles" in capsys.readouterr().out
    rows = table(tmp_path / "out/profile.csv")
    assert [(row["parameters"], row["latency"]) for row in rows[::2]] == [
        (f"Rows={count}", latency) for count in (4, 8) for latency in ("32", "100")
    ]
    assert int(rows[0]["cycles"]) > 1.5 * int(rows[4]["cycles"])
    assert {row["Disposition"] for row in rows} == {job["status"] for job in entries(tmp_path / "out")} == {"estimated"}
    assert not (tmp_path / "out/results.xml").exists()
    assert not (tmp_path / "cache").exists()
    assert main(["profile", "--baseline=out/profile.csv"]) == 2


def test_the_hook_gets_the_memorys_timing(mine, tmp_path):
    path = tmp_path / "slow.py"
    path.write_text("""from conv_accel_dv.device import ConvAccel
class Slow(ConvAccel):
    def predict_cycles(self, job, memory):
        return memory.latency * 10_000 + memory.bandwidth * 100 + memory.in_flight if job.k == 8 else None
""")
    flags = ["--k=8,9", "--estimate", "--latency=7", "--bandwidth=4,64", f"--device={path}", f"--out={tmp_path}/out"]
    assert main(["profile", *flags]) == 2
    assert [job.get("cycles") for job in entries(tmp_path / "out")] == [70_416, None, 71_616, None]


def test_the_roofline_follows_the_memory():
    rows = [Row(None, Result("a", metrics={"longest_read": 4}), 32)]
    assert byte_limits(Sheet(Point(latency=60, bandwidth=2, in_flight=1), rows, 8)) == (2, 0.5)
    assert byte_limits(Sheet(Point(bandwidth=64), rows, 8))[0] == 8
