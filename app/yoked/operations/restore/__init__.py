"""Puts a backup back, in one transaction, without undoing what must stay done."""
