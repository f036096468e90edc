"""Tests that go through everything that a device's limits declare."""

from convdv.device.base import Device
from convdv.stimulus.option_tour import option_tour
from convdv.stimulus.size_tour import size_tour
from convdv.stimulus.tours import Tour
from convdv.testlib.tour_test import TourTest


class EverySize(TourTest):
    """Each usual layer, and each size key at its ends, at each power of two and its neighbours, and between those."""

    data = ("normal",)  # which hides no wrong element
    mutant_shares = 400
    count = 200

    @classmethod
    def tour(cls, device: Device) -> Tour:
        return size_tour(device)


class EveryPair(TourTest):
    """Every two values of an operation's options that a job can have together."""

    mutant_shares = 50

    @classmethod
    def tour(cls, device: Device) -> Tour:
        return option_tour(device, 2)


class EveryTriple(TourTest):
    """Every three values of an operation's options that a job can have together."""

    mutant_shares = 0
    _is_for_smoke = False

    @classmethod
    def tour(cls, device: Device) -> Tour:
        return option_tour(device, 3)
