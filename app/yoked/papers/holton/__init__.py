"""Holton et al. (2025), whose task is the plant task."""
