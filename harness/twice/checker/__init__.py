"""Running a user's own command against the fault server: `twice check`, `init` and `demo`."""
