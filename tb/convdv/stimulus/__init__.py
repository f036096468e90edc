"""The generator of random jobs. It builds each job from a device's limits, so that all of them are reached."""
