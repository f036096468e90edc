"""Tests that take a tour of the device's limits, and so have as many jobs as those need."""

from random import Random

from convdv.config.sim_config import SimConfig
from convdv.device.base import Device
from convdv.stimulus.generator import NoJobError
from convdv.stimulus.tours import Tour

from .random_test import MOST_JOBS_UNDER_ICARUS, Drawn, RandomJobsTest


class TourTest(RandomJobsTest):
    """Runs the stops of a tour in order. A longer run goes round again, with other random numbers."""

    _reuse_share = 0  # no stop may give way to a repeat of the one before
    _overlap_share = 0  # a partner would be the next stop, which has its own turn

    @classmethod
    def tour(cls, device: Device) -> Tour:
        """Return the device's tour."""
        raise NotImplementedError

    @classmethod
    def _count_for(cls, sim_config: SimConfig) -> int:
        if sim_config.is_on_icarus:
            return MOST_JOBS_UNDER_ICARUS
        return len(cls.tour(sim_config.load_device()).stops) or 1

    def _draw(self, number: int, rng: Random, device: Device, scale: float) -> Drawn:
        tour = self.tour(device)
        if not tour.stop(0):
            raise NoJobError("the device's limits leave nothing to go through")
        stop = tour.stop(number - 1) or tour.stops[(number - 1) % len(tour.stops)]
        return Drawn(stop.job(rng), stop.fixed_keys)
