"""From the files that loggers write to clean channels in SI units and ISO axes."""
