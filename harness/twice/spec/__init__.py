"""Suites, cases and subjects: their models, and reading them from files."""
