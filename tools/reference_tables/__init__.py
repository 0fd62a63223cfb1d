"""What the tools make of the reference run: the tables in the docs, and each suite's expected.csv."""
