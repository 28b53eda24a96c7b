"""From the settings of cars and from tracks to the numbers that the kernel reads."""
