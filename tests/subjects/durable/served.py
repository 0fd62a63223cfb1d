"""Each process of the subject needs to hear from one and the same process beside it."""

import os
import time
from pathlib import Path

import adapter


def beside(task):
    if task.profile == "unserved":
        raise OSError("no port is free")
    with open("starts", "a") as starts:
        starts.write(f"{os.getpid()}\n")
    time.sleep(600)


def server():
    while not (Path("starts").exists() and Path("starts").read_text()):
        time.sleep(0.01)
    (pid,) = Path("starts").read_text().split()
    os.kill(int(pid), 0)
    return pid


def run(task):
    server()
    return adapter.run(task)


def resume(task):
    return f"{adapter.resume(task)} {server()}"
