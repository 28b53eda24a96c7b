"""From faces and flat shapes to pixels."""
