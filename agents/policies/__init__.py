"""Trained policies as plain arrays, and finding a policy by name."""
