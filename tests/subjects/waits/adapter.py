"""Waits of many kinds. The prompt names one, and the answer is what came of it."""

import ctypes
import datetime
import select
import signal
import socket
import subprocess
import sys
import threading
import time


def race(work):
    """A jump while `work` is under way would let the long timer win."""
    done = threading.Event()
    threading.Thread(target=lambda: (work(), done.set())).start()
    return "work" if done.wait(600) else "timer"


def c_code():
    return race(lambda: ctypes.CDLL(None).usleep(900_000))


def computing():
    return race(lambda: sum(range(5_000_000)))


def child():
    return subprocess.run(["sleep", "0.5"], timeout=600).returncode or "work"


def alarm():
    done = threading.Event()
    signal.signal(signal.SIGALRM, lambda *_: done.set())
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    return "work" if done.wait(600) else "timer"


def other_process(port):
    with socket.create_connection(("127.0.0.1", int(port)), timeout=600) as connection:
        return connection.recv(4).decode()


def clocks():
    def read():
        now = datetime.datetime.now(datetime.UTC).timestamp()
        return time.time(), time.monotonic(), time.perf_counter(), now, time.time_ns() / 1e9

    before = read()
    time.sleep(3000)
    return " ".join(str(round(b - a, -2)) for a, b in zip(before, read(), strict=True))


def wakes_often():
    for _ in range(900):
        select.select([], [], [], 2)
    return "work"


def run(task):
    name, *arguments = task.prompt.split()
    return getattr(sys.modules[__name__], name)(*arguments)
