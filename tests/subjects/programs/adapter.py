"""Runs the small concurrent program in the prompt, and answers with the order of its events.

Time is cut into slots, and each actor's timers end only in slots of its own. So only one actor is ever
awake, and the order does not depend on the scheduler.
"""

import asyncio
import concurrent.futures
import json
import queue
import select
import socket
import threading
import time


def connected(kind):
    if kind == "pair":
        return socket.socketpair()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        near = socket.create_connection(listener.getsockname())
        return near, listener.accept()[0]


def inbox(kind, loop):
    """A function that puts a token in, and one that takes it out or raises after a timeout."""
    if kind in ("queue", "simple"):
        box = queue.Queue() if kind == "queue" else queue.SimpleQueue()
        return lambda: box.put(1), lambda seconds: box.get(timeout=seconds)
    if kind == "semaphore":
        count = threading.Semaphore(0)
        return count.release, lambda seconds: 1 / count.acquire(timeout=seconds)
    if kind == "task-queue":
        tasks = asyncio.Queue()
        return lambda: loop.call_soon_threadsafe(tasks.put_nowait, 1), lambda s: asyncio.wait_for(
            tasks.get(), s
        )
    near, far = connected(kind)
    if kind == "task-socket":
        far.setblocking(False)
        return lambda: near.send(b"."), lambda seconds: asyncio.wait_for(loop.sock_recv(far, 1), seconds)
    if kind == "select":
        return lambda: near.send(b"."), lambda seconds: select.select([far], [], [], seconds)[0][0].recv(1)
    return lambda: near.send(b"."), lambda seconds: (far.settimeout(seconds), far.recv(1))


NOTHING = (queue.Empty, TimeoutError, ZeroDivisionError, IndexError)


def run(task):
    program = json.loads(task.prompt)
    unit, actors, events = program["unit"], program["actors"], []
    loop, pool = asyncio.new_event_loop(), concurrent.futures.ThreadPoolExecutor(len(actors))
    boxes = [inbox(actor["inbox"], loop) for actor in actors]
    start = time.monotonic()

    def slot():
        return int((time.monotonic() - start) / unit + 0.01)

    def until(me, turns):
        later = slot() + 1
        return start + (later + (me - later) % len(actors) + turns * len(actors)) * unit - time.monotonic()

    def steps(me):
        """Yields what to wait for, and is told whether a token came."""
        yield "sleep", until(me, 0)
        for step, number in actors[me]["steps"]:
            if step == "send":
                events.append([slot(), me, f"sends to {number}"])
                boxes[number][0]()
                yield "sleep", until(me, 0)
            else:
                got = yield step, until(me, number)
                events.append([slot(), me, f"{step} {got}"])

    def thread(me):
        waits = {
            "sleep": time.sleep,
            "take": boxes[me][1],
            "pool": lambda s: pool.submit(time.sleep, s).result(),
        }
        plan, got = steps(me), None
        while step := advance(plan, got):
            try:
                got = waits[step[0]](step[1]) is not None
            except NOTHING:
                got = False

    async def coroutine(me):
        waits = {
            "sleep": asyncio.sleep,
            "take": boxes[me][1],
            "pool": lambda s: asyncio.to_thread(time.sleep, s),
        }
        plan, got = steps(me), None
        while step := advance(plan, got):
            try:
                got = await waits[step[0]](step[1]) is not None
            except NOTHING:
                got = False

    def advance(plan, got):
        try:
            return plan.send(got)
        except StopIteration:
            return None

    in_loop = [me for me, actor in enumerate(actors) if actor["inbox"].startswith("task")]
    threads = [threading.Thread(target=thread, args=[me]) for me in range(len(actors)) if me not in in_loop]
    for one in threads:
        one.start()
    for one in [loop.create_task(coroutine(me)) for me in in_loop]:
        loop.run_until_complete(one)
    for one in threads:
        one.join()
    return json.dumps(events)
