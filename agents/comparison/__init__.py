"""Training runs side by side: their groups of seeds, and the results and curves of each group."""
