"""The engine's event loop. It is always our own, since making runs would hold up a caller's."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from twice.interrupts import stop_gently

LOOK_SECONDS = 0.05

Result = TypeVar("Result")
_cancelled: contextvars.ContextVar[threading.Event | None] = contextvars.ContextVar("cancelled", default=None)


def drive(work: Coroutine[Any, Any, Result]) -> Result:
    """Run it to its end. It is cancelled by a signal, or when whoever waits for this thread is."""
    tasks: list[asyncio.Future[Result]] = []
    signalled = threading.Event()

    def stop() -> None:
        if signalled.is_set() or not tasks or tasks[0].done():
            raise KeyboardInterrupt
        signalled.set()
        tasks[0].get_loop().call_soon_threadsafe(tasks[0].cancel)

    async def main() -> Result:
        task, cancelled = asyncio.ensure_future(work), _cancelled.get()
        tasks.append(task)
        while cancelled and not task.done() and not cancelled.is_set():
            await asyncio.wait([task], timeout=LOOK_SECONDS)
        if cancelled and cancelled.is_set():
            task.cancel()
        return await task

    token = stop_gently.set(stop)
    try:
        return asyncio.run(main())
    finally:
        stop_gently.reset(token)
        if signalled.is_set():
            raise KeyboardInterrupt


def _in_thread(work: Callable[[], Result]) -> tuple[Future[Result], threading.Event]:
    context, cancelled = contextvars.copy_context(), threading.Event()
    context.run(_cancelled.set, cancelled)
    pool = ThreadPoolExecutor(1, "twice")
    future = pool.submit(context.run, work)
    pool.shutdown(wait=False)
    return future, cancelled


def blocking(work: Callable[[], Result]) -> Result:
    """Call a function that uses `drive`, whether or not this thread has a loop running."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        future, cancelled = _in_thread(work)
        try:
            return future.result()
        finally:
            cancelled.set()
            future.exception()
    return work()


async def awaiting(work: Callable[[], Result]) -> Result:
    """The same, while the caller's loop goes on. If it is cancelled, it first ends what it started."""
    future, cancelled = _in_thread(work)
    try:
        return await asyncio.wrap_future(future)
    finally:
        cancelled.set()
        await asyncio.to_thread(lambda: future.cancelled() or future.exception())
