"""The first program in a container, given as `python -c`. It uses the standard library alone.

It unpacks the code that comes first on its input, and runs Python with its own arguments. The container
ends when that does, or soon after its input closes: so none outlives the harness, even if it is stuck.
"""

import io
import os
import select
import signal
import sys
import tarfile
import threading
import time

SIZE_BYTES = 8
GRACE_SECONDS = 2


def _read(size: int) -> bytes:
    """Unbuffered, because what follows is the child's to read."""
    data = bytearray()
    while len(data) < size:
        if not (chunk := os.read(0, min(size - len(data), 1 << 20))):
            sys.exit(1)
        data += chunk
    return bytes(data)


def _outlast_input() -> None:
    watch = select.poll()
    watch.register(0, select.POLLHUP)
    watch.poll()
    time.sleep(GRACE_SECONDS)
    os._exit(1)


def main() -> None:
    with tarfile.open(fileobj=io.BytesIO(_read(int.from_bytes(_read(SIZE_BYTES), "big")))) as code:
        code.extraction_filter = lambda member, _: member
        code.extractall("/tmp")
    os.mkdir("/tmp/home")
    os.chdir("/tmp/home")
    child = os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ)
    threading.Thread(target=_outlast_input, daemon=True).start()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if status == -signal.SIGKILL:
        print("It was killed, perhaps at its memory limit.", file=sys.stderr)
    sys.exit(status if status >= 0 else 128 - status)


if __name__ == "__main__":
    main()
