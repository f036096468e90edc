"""The shapes of tensors, their places in memory, and the windows that slide over them."""
