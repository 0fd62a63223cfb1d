"""Where a run first went wrong: pure functions of its record. `locate.explain` is the way in."""
