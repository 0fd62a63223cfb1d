"""The world `hidden`: a write that may or may not have happened, in one of three topologies."""
