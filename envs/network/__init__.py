"""Races across machines. Every side runs the same race, so only inputs travel."""
