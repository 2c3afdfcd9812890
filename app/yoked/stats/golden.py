"""Numbers that cover the range from 0 to 1 evenly, however many are taken, without randomness."""

GOLDEN_STEP = 0.6180339887498949
"""The golden ratio less one. The numbers are the fractional parts of its multiples."""
