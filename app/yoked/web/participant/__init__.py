"""What participants reach: the entry page and the session API."""
