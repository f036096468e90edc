"""All that only Verilator needs."""
