"""The results of a float device that flushes subnormals or truncates, bit for bit or within a bound."""

from .arithmetic import Floats
from .bound import float_bound
from .results import float_results

__all__ = ["Floats", "float_bound", "float_results"]
