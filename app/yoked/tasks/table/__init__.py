"""Trials that were collected elsewhere, and read from a table with a map."""
