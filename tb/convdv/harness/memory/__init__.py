"""The memory behind a device's ports, and the tensors in it."""
