"""Runs a command beside a new, empty Postgres, whose URL it finds in DATABASE_URL.

usage: python tools/postgres.py COMMAND...
"""

import glob
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

ON_DEBIAN = "/usr/lib/postgresql/*/bin/pg_ctl"


def pg_ctl() -> str | None:
    return shutil.which("pg_ctl") or max(glob.glob(ON_DEBIAN), default=None)


@contextmanager
def postgres() -> Iterator[str]:
    """Yields the URL of its superuser."""
    program = pg_ctl() or sys.exit("Postgres is not installed. On Debian: apt-get install postgresql")
    # Postgres refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def control(*words: str) -> None:
            command = [program, "--silent", "--pgdata", "data", *words]
            subprocess.run(command, cwd=folder, user=user, stdout=subprocess.DEVNULL, check=True)

        control("init", "-o", "--username=postgres --auth=trust --no-sync --encoding=UTF8 --no-locale")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        control("start", "--log", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k {folder}")
        try:
            yield f"postgresql://postgres@127.0.0.1:{port}/postgres"
        finally:
            control("stop", "--mode", "immediate")


if __name__ == "__main__":
    with postgres() as url:
        status = subprocess.call(sys.argv[1:] or sys.exit(__doc__), env=os.environ | {"DATABASE_URL": url})
    sys.exit(status)
