"""From codes to the light of a spot: skies, the ground, and things that move."""
