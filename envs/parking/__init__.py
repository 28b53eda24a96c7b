"""What parking adds to an episode: lots, bays and their goals, and starts."""
