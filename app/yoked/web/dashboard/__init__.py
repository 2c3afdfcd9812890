"""What researchers reach, under `/admin` and `/api`."""
