"""The words by which a tool's result is known, however a framework rewrites it. Letters only."""

import re

SUCCESS = "TOOLSUCCEEDED"
FAILURE = "TOOLFAILED"
PENDING = "TOOLPENDING"
MARKERS = (SUCCESS, FAILURE, PENDING)

DONE, FAILED = "Done", "Failed"
"""The scripted model's answers."""

CALL_IN_TEXT = re.compile(r"I call (\S+) as (\S+)\.")
"""How the scripted model names a tool and the call's id, when it acts in text or in code."""
