"""Functional coverage, sampled from what the monitor saw, and Verilator's code coverage."""

from .closure import closure_recipes
from .summary import Coverage, Hole, Metric, cover_points, merge

__all__ = ["Coverage", "Hole", "Metric", "closure_recipes", "cover_points", "merge"]
