"""Engines that train networks. They know nothing of any task."""
