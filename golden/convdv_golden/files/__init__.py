"""Job files with their arrays, and the other TOML files that users write."""
