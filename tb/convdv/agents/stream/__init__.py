"""The agent of a device whose ports its adapter drives."""
