"""The ground in the kernel: its height, slope, surface and walls near a body."""
