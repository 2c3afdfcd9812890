"""Menghi et al. (2025), whose task is the seed task."""
