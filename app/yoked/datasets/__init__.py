"""Import, export and the codebook."""
