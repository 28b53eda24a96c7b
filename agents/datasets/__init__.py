"""Drives of any policy as Minari datasets."""
