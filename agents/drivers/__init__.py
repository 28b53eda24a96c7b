"""Scripted drivers, which read the true state and learn nothing."""
