"""The tests that only conv_accel has. Each ends with a job that must be right."""

from convdv import RandomJobsTest, conv_jobs, every_kind


class Registers(RandomJobsTest):
    """Reset values, access rights, byte strobes, unmapped addresses and the interrupt's mask."""

    jobs = conv_jobs()
    scenarios = ("registers",)
    count = 4


class BitBash(RandomJobsTest):
    """Walks a one through every bit of every register."""

    jobs = conv_jobs()
    scenarios = ("bit_bash",)
    count = 1


class IllegalSetup(RandomJobsTest):
    """Each rule of a set-up broken in turn: the device refuses, and touches no memory."""

    jobs = every_kind()
    scenarios = ("illegal_setup",)
    count = 20
