"""The bench's main clock, in whose cycles everything is counted."""

CLOCK_PERIOD_PS = 10_000
"""Rising edge number n, counted from 1, comes at n times this."""

JOB_START_PREFIX = "convdv: job starts at "
"""The simulator starts a line with this in cycle 0 of each job. The time in ps follows."""
