"""Puts Verilator and Icarus behind one interface."""
