"""The models that ship with Yoked. Importing them loads neither Numba nor torch."""
