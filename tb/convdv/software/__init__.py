"""A device's own software in the bench: its driver in C or C++, and its registers from SystemRDL."""
