"""The car in the kernel: its fields in `state`, one module per part, and the order of work in `step`."""
