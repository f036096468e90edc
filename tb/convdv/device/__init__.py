"""The base class of adapters, their limits, and how an adapter is loaded."""
