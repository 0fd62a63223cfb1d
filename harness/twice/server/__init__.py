"""The fault server: the only witness of what a subject did."""
