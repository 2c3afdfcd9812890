"""Sweeps that vary the design. Models play each one, so they need no participants."""
