"""The tables and the plot, from results that no simulator gave."""

import csv

from convdv.core.point import Point
from convdv.core.results import Failure, Result
from convdv.flows.profile.metrics import PointResults, Row, totals
from convdv.flows.profile.plots import byte_limits
from convdv.flows.profile.problem import Problem
from convdv.flows.profile.report_csv import write_csv
from convdv.flows.profile.table import table_lines
from convdv_golden import make_job


def problem(name, batch):
    return Problem(name, name, make_job(op="conv_fprop", n=batch, c=4, k=4, size=[2, 2], filter=1, dtype="int8"))


def test_a_failure_shows_and_adds_nothing_to_the_totals(tmp_path):
    metrics = {"cycles": 8}  # of a device with no known peak and no stall counters
    rows = [
        Row(problem("a", batch=1), Result("a", metrics=metrics), None),
        Row(problem("b", batch=2), Result("b", Failure("mismatch", "1 differs"), metrics=metrics), None),
    ]
    total = totals(rows)
    assert (total.cycles, total.macs_per_cycle, total.utilisation) == (8, 8, None)
    assert "FAILED" in table_lines(rows)[2]
    write_csv(tmp_path / "a.csv", [PointResults(Point(), rows)], "tiny", 1000)
    with (tmp_path / "a.csv").open() as stream:
        assert [row["Disposition"] for row in csv.DictReader(stream)] == ["passed", "incorrect"]


def test_the_roofline_follows_the_memory():
    rows = [Row(problem("a", batch=1), Result("a", metrics={"longest_read": 4}), 32)]
    assert byte_limits(PointResults(Point(latency=60, bandwidth=2, in_flight=1), rows, bus_bytes=8)) == (2, 0.5)
    assert byte_limits(PointResults(Point(bandwidth=64), rows, bus_bytes=8)).bandwidth == 8
