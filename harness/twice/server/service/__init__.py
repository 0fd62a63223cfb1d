"""The parts of the world `service`."""
