"""Where a run first went wrong: pure functions of its record. `explain.explain` is the way in."""
