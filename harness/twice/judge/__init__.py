"""From a journal to measures and a verdict. All is pure functions, but the reading of a baseline."""
