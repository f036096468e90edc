"""Proves that a mutant cannot be told from the sound design at its ports."""
