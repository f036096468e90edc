"""Plants faults in a device, and counts how many of them its tests catch."""
