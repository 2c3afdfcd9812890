"""Fits a model to one person's lessons. It knows no task. See `docs/comparing-models.md`."""
