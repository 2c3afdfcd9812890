"""A study's comparison of models: who wins, by how much, and whether the design can tell."""
