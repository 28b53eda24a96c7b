"""Watching, playing and replaying, in a window or to a video."""
