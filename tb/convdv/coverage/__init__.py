"""Functional coverage, most of it of the stimulus, and Verilator's code coverage."""
