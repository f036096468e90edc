"""Finds what kind of error a device makes, and confirms it on other jobs."""
