"""Trained policies: their files, those that are shipped, and the network that runs in the kernel."""
