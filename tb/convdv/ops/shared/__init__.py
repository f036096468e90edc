"""What several operations build on: standard keys, sliding windows, requantisation and float sums."""
