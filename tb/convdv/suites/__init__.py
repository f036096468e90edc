"""The named tests that every device gets."""
