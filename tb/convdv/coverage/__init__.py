"""Functional coverage, sampled from what the monitor saw, and Verilator's code coverage."""
