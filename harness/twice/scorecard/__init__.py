"""Production tool-call telemetry: read into events, cut to a cohort, measured, and shown."""
