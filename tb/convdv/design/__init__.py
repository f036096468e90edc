"""A design's files and flags, as every simulator takes them."""
