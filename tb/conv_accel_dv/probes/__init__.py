"""Shows the debugger the inside of conv_accel, and finds the first stage that gives a wrong value."""
