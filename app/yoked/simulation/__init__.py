"""Simulated participants that go through the HTTP API."""
