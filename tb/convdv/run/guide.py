"""TRANSITION: import from run/pgo.py."""

from .pgo import build_with_pgo as guided_build

__all__ = ["guided_build"]
