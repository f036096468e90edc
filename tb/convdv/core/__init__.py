"""Cases, results, errors and the device interface. It imports nothing above it."""
