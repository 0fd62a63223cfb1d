"""Telemetry files of every supported shape, read into one table of events."""
