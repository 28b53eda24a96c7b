"""Errors, settings and files, which every other folder uses. It imports nothing else of ours."""
