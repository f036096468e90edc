"""Random jobs that seek out the edges, drawn constructively and kept within a device's limits."""
