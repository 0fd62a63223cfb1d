"""Short descriptions in a suite's file that stand for many cases. The records keep the description."""
