"""A trained policy as a file for a robot."""
