"""Brings each session's measures and twins up to date, and reads them back."""
