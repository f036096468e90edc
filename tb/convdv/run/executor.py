"""TRANSITION: import from run/batch.py."""

from .batch import Batch, grouped_by_cycles

__all__ = ["Batch", "grouped_by_cycles"]
