"""What a study can expect, and how many people it needs."""
