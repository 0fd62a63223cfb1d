"""Tables and pages. Each is a pure function of the records."""
