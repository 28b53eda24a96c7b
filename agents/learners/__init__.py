"""What learns during a training run."""
