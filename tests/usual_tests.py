"""The tests that `conv_accel` runs."""

from convdv.config.sim_config import SimConfig
from convdv.testlib.discovery import all_tests
from convdv.testlib.suitability import with_the_means

USUAL_TESTS = with_the_means(all_tests(), SimConfig().load_device())
