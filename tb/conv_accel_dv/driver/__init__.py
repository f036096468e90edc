"""Describes one launch of conv_accel, and carries it to the device's registers."""
