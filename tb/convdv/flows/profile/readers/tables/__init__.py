"""Reads tables of problems, as cutlass_profiler, SCALE-Sim or a spreadsheet saves them."""
