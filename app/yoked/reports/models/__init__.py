"""A study's comparison of models: who wins, by how much, and whether the design can tell."""

RECOVERED_PEOPLE = 20
"""How many people are simulated from each model, unless another number is asked for."""
