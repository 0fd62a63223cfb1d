"""Shows what an AI agent does twice when the network fails."""

__version__ = "0.1.0"
