"""From a journal to measures and a verdict. Pure functions: nothing here reads or writes a file."""
