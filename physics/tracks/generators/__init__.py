"""Seeded circuits and courses."""
