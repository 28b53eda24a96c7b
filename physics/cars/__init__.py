"""Cars as users describe them: settings, files and presets, and what follows from a spec sheet."""
