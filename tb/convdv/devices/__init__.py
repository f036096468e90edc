"""What is particular to one device: its files, its registers, and how a job starts."""

from .base import Device, Estimate, MemoryMappedDevice, Pauses, StreamingDevice

__all__ = ["Device", "Estimate", "MemoryMappedDevice", "Pauses", "StreamingDevice"]
