"""The generator of random jobs. It builds each job from a device's limits, so that all of them are reached.

The limits are cut into *spaces*, in which each key has its own set of values. A *sketch* is a job of a space whose
sizes are still *wishes*, and a *witness* is a sketch that shows that the device takes some job of a space. A *tour* is
a planned list of jobs, its *stops*. What differs between operations is asked through `operation.OperationSupport`.
"""
