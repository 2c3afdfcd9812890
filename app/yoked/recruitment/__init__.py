"""Recruiters' links, exits, credit and payments."""
