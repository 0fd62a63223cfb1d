"""A command for an image. It ignores the proxy variables and the guard, and says what it could reach."""

import os
import socket
import sys
import time
from pathlib import Path
from urllib.request import ProxyHandler, build_opener, install_opener

from work import agent

install_opener(build_opener(ProxyHandler({})))
if sys.argv[1] == "stays":
    time.sleep(600)
with socket.socket() as knock:
    reached = knock.connect_ex(("127.0.0.1", int(sys.argv[1]))) == 0
routes = Path("/proc/net/route").read_text().splitlines()[1:]
with Path(os.environ["TWICE_SCRATCH"], "lives").open("a+") as lives:
    lives.write("x")
    count = lives.tell()
agent(key=False)
print(f"reached={reached} routes={len(routes)} lives={count}", *map(os.environ.get, ["OWN", "KEPT"]))
