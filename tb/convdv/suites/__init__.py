"""The named tests that mix operations. Those of a single operation are with it, in `convdv.ops`."""
