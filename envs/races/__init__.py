"""What a race adds to an episode: starts, standings, contacts, wrecks and opponents."""
