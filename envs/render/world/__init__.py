"""The track, its scenery and the cars as faces, and the cameras that look at them."""
