"""Grids of twins trained on a study's schedules."""
