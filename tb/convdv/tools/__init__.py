"""Installs tools, runs them, and caches what they make."""
