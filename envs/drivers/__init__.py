"""Scripted race drivers that run inside the kernel. They read the true state, and have no memory."""
