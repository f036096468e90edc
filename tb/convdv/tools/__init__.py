"""Installing tools, caching what they build, and running them."""
