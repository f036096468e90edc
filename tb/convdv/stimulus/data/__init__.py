"""The data of random jobs, and the scales that suit that data."""

from .exact import EXACT
from .fitted import FULL_SCALE, adds_integers
from .styles import EDGES, STYLES, checkable, inputs_for, is_checkable, reorders, with_data

__all__ = [
    "EDGES",
    "EXACT",
    "FULL_SCALE",
    "STYLES",
    "adds_integers",
    "checkable",
    "inputs_for",
    "is_checkable",
    "reorders",
    "with_data",
]
