"""What a device can declare on its top module. Each bus has one folder, and no other code names it."""
