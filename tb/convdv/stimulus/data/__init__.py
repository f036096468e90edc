"""The data of random jobs, and the scales that suit that data."""

from .fitted import FULL_SCALE, adds_integers
from .styles import EDGES, STYLES, inputs_for, with_data

__all__ = ["EDGES", "FULL_SCALE", "STYLES", "adds_integers", "inputs_for", "with_data"]
