"""Shows what an AI agent does twice when the network fails."""

__version__ = "1.0.0"
