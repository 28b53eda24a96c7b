"""Many steps in one call, from stored actions or from a network that runs in the kernel."""
