"""From texts to frames, in named stages over flat arrays."""
