"""Participant pages, the dashboard and the JSON API."""
