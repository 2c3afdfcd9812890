"""Compiled loops. Importing one loads Numba, so the library does so only when it trains."""
