"""The words by which a tool's result is known, however a framework rewrites it. Letters only."""

SUCCESS = "TOOLSUCCEEDED"
FAILURE = "TOOLFAILED"
PENDING = "TOOLPENDING"

DONE, FAILED = "Done", "Failed"
"""The scripted model's answers."""
