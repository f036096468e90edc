"""The base classes of named tests, and how tests are found."""
