"""Tests that hold a device's registers to its SystemRDL file. Each ends with a job that must be right."""

from typing import ClassVar

from convdv.stimulus.kinds import every_kind
from convdv.testlib.random_test import RandomJobsTest


class _RegisterTest(RandomJobsTest):
    jobs = every_kind()
    _extents: ClassVar = {"small": 1}
    _layer_share = 0


class RegisterReset(_RegisterTest):
    """Each register reads its reset value after a reset that follows a job."""

    scenarios = ("register_reset",)
    count = 3


class RegisterBits(_RegisterTest):
    """Each bit of each register takes both values, or ignores writes, and changes no other."""

    scenarios = ("register_bits",)
    count = 2
