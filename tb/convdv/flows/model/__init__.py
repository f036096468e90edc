"""Runs a whole trained model, layer by layer, on a device and its host."""
