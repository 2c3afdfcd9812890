"""A study's results and the one-file report."""
