"""Online learning experiments in which every participant has a neural-network twin."""

__version__ = "0.2.0"
