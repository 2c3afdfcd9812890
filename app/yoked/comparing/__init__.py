"""Fits models to a study's stored sessions in the worker, and reads the comparison back."""
