"""The bench that runs inside the simulator."""
