"""`convdv profile --estimate`, which needs no simulator."""

import csv

from commands import entries

SLOW_ADAPTER = """
from conv_accel_dv import ConvAccel

class Slow(ConvAccel):
    def predict_cycles(self, job, memory):
        return memory.latency * 10_000 + memory.bandwidth * 100 + memory.in_flight if job.k == 8 else None
"""


def test_estimates_need_no_simulator_and_pass_nothing(profile, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("CONVDV_CACHE", str(tmp_path / "cache"))
    assert profile("--k=32,64", "--estimate", "--param=Rows=4,8", "--latency=32,100", "--out=out") == 0
    assert "est. cycles" in capsys.readouterr().out
    with (tmp_path / "out/profile.csv").open() as stream:
        rows = list(csv.DictReader(stream))
    assert [(row["parameters"], row["latency"]) for row in rows[::2]] == [
        (f"Rows={count}", latency) for count in (4, 8) for latency in ("32", "100")
    ]
    assert int(rows[0]["cycles"]) > 1.5 * int(rows[4]["cycles"])
    assert {row["Disposition"] for row in rows} == {job["status"] for job in entries(tmp_path / "out")} == {"estimated"}
    assert not (tmp_path / "out/results.xml").exists()
    assert not (tmp_path / "cache").exists()
    assert profile("--baseline=out/profile.csv") == 2


def test_the_hook_gets_the_memorys_timing(profile, tmp_path):
    (tmp_path / "slow.py").write_text(SLOW_ADAPTER)
    assert profile("--k=8,9", "--estimate", "--latency=7", "--bandwidth=4,64", "--device=slow.py", "--out=out") == 2
    assert [job.get("cycles") for job in entries(tmp_path / "out")] == [70_416, None, 71_616, None]
