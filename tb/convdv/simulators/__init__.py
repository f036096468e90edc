"""Puts Verilator, Icarus and GHDL behind one interface."""
