"""Does for a device what its compiler would: turns a layer that it cannot take into jobs that it can.

Each layer is first said as one kind of convolution (`canonical`). That is rewritten for the device's window
(`rewrites`), and cut into tiles (`tiling`). The device multiplies. The host only moves data, adds, and finishes the
sums.
"""
