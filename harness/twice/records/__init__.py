"""The stored format: a manifest, and a line for each finished run."""
