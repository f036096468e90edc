"""The cycle model against the RTL. `make bench ONLY=estimate` measures it on a larger sample."""

import pytest
from benchmarks.estimate import trials

from convdv.config.sim_config import SimConfig
from convdv.core.point import Point

pytestmark = pytest.mark.slow  # it builds `default`


def test_nine_estimates_in_ten_are_within_10_percent(tmp_path):
    points = (SimConfig(), SimConfig(point=Point(latency=70, bandwidth=8, in_flight=8)), SimConfig("tiny"))
    errors = [trial.error for point in points for trial in trials(tmp_path, point, 1, 1, range(3_000, 15_000))]
    assert len(errors) == 27
    assert sum(abs(error) <= 0.1 for error in errors) >= 0.9 * len(errors)
