"""Regressions: a plan's suite run over tests, seeds and configurations, and the evidence that it leaves."""
