"""The docker runtime: images that hold only an environment, and containers with only loopback."""
