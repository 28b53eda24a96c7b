"""Where frames go: a window or a video."""
