"""Reads a design's files and flags, and gives them to every simulator and to Yosys in one form."""
