"""Number formats, rounding, comparison and error bounds. Nothing here knows of jobs."""
