"""The results of a float device that departs from the golden model, bit for bit or within a bound."""

from .arithmetic import Floats
from .bound import float_bound
from .exact import exact_sums
from .results import float_results

__all__ = ["Floats", "exact_sums", "float_bound", "float_results"]
