"""The agent of a device that reads and writes tensors in memory."""
