"""Rigid bodies and the contacts between them. Nothing here knows of cars."""
