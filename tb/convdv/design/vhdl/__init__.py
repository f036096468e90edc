"""Lets GHDL simulate a design's VHDL, in step with the simulator that runs the bench.

The bench sees each entity as a Verilog module with no logic of its own, a proxy. Whenever an input of that changes,
the bench's simulator sends all inputs to GHDL, and waits until the VHDL has settled and its outputs have come back.
"""
