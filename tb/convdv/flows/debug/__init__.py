"""From a failure to its cause."""
