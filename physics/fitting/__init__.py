"""Fits a car to the logs of its drives."""
