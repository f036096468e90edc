"""The one-line bugs that scripts/locate_bugs.py plants."""
