"""Runs GHDL beside the simulator of the bench, for a design's VHDL."""
