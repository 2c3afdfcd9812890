"""Predictions that were frozen in advance: their file, and how results score them."""
