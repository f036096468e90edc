"""Tests of the elementwise add."""

from convdv import RandomJobsTest, add_jobs


class Add(RandomJobsTest):
    """Adds in every type and layout, by each rule, with a model's scales, with ties, and with extreme parameters."""

    jobs = add_jobs()
    count = 100
