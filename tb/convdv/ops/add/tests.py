"""Tests of the elementwise add."""

from convdv.stimulus.kinds import add_jobs
from convdv.testlib.random_test import RandomJobsTest


class Add(RandomJobsTest):
    """Adds in every type and layout, by each rule, with a model's scales, with ties, and with extreme parameters."""

    jobs = add_jobs()
    count = 100
