"""Statistics on arrays: circular mixtures, tests, representational similarity."""
