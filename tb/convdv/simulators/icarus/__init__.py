"""All that only Icarus Verilog needs."""
