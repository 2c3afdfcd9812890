"""Study files, their versions and their status."""
