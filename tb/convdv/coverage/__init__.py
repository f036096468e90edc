"""Functional coverage, sampled from what the monitor saw, and Verilator's code coverage."""

from .closure import closure_cases
from .summary import Coverage, Hole, Metric, cover_points, merge

__all__ = ["Coverage", "Hole", "Metric", "closure_cases", "cover_points", "merge"]
