"""The built-in sensors. Each value is in the car's frame, and scaled to about one by the car's size."""
