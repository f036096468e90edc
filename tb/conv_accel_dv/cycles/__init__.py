"""Predicts conv_accel's cycles without a simulator."""
