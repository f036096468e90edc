"""What all operations share: jobs, their keys, a device's additions, and their inputs and results."""
