"""Stands in for the guest and the server. It runs each line of its input as Python, and prints `result`."""

import json
import os
import socket
import subprocess
import sys
import time

scope = {"os": os, "socket": socket, "subprocess": subprocess, "sys": sys, "time": time}
for line in sys.stdin:
    scope["result"] = None
    try:
        exec(json.loads(line), scope)
    except Exception as error:
        scope["result"] = type(error).__name__
    print(json.dumps(scope["result"]), flush=True)
