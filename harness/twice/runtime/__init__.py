"""Environments, and where the server and the guests start."""
