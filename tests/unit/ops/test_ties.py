"""The jobs of one test tell each rounding rule from its neighbours, which differ only on ties."""

from dataclasses import replace
from itertools import permutations

import numpy as np

from convdv.config.sim_config import SimConfig
from convdv.suites.corners import CornersIntegers
from convdv_golden import ConvJob, compute

TO_NEAREST = ("half_up", "half_away", "half_even")


def test_the_jobs_of_one_run_tell_the_rules_apart():
    device = SimConfig(config="tiny").load_device()
    told = set()
    for case in (CornersIntegers().case(1, number, device) for number in range(1, CornersIntegers.count + 1)):
        if isinstance(case.job, ConvJob) and (rule := case.job.requant) in TO_NEAREST:
            results = {name: compute(replace(case.job, requant=name), case.inputs)["out"] for name in TO_NEAREST}
            told |= {(rule, other) for other in TO_NEAREST if not np.array_equal(results[rule], results[other])}
    assert told == set(permutations(TO_NEAREST, 2))
