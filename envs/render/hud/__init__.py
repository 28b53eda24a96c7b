"""What is drawn over the world: instruments, the map and the insets."""
