"""Random jobs that seek out the edges, generated constructively and kept within a device's limits."""
