"""Makes runs, for every kind of subject. It knows no verdict."""
