"""Terrains: open ground as a grid of heights, generated or from arrays and images."""
