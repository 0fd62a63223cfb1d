"""Makes a base image from Debian's packages, for hosts that reach no container registry.

Needs mmdebstrap, and root or user namespaces. `twice` finds the image by its name.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from twice.errors import TwiceError
from twice.progress import notice
from twice.runtime.docker.engine import HOMEMADE_BASE, Engine, explained

SUITE = "bookworm"  # Its Python is 3.11.
# Beyond Python, these are what python:3.11-slim has and wheels take for granted.
PACKAGES = "python3,python3-venv,ca-certificates,libstdc++6,netbase,tzdata"
OPTIONS = [
    *(f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "info", "locale", "man")),
    "--dpkgopt=force-unsafe-io",
    # mmdebstrap copies the first two from the host, and the mirror's address may hold a password.
    '--customize-hook=rm -f "$1/etc/hostname" "$1/etc/resolv.conf"',
    '--customize-hook=: > "$1/etc/apt/sources.list"',
]


def make(mirrors: list[str], *, force: bool) -> None:
    engine = Engine()
    if engine.image(HOMEMADE_BASE) and not force:
        notice(f"{HOMEMADE_BASE} is there already. --force makes it again.")
        return
    if not shutil.which("mmdebstrap"):
        raise TwiceError("mmdebstrap is not installed. On Debian or Ubuntu: apt-get install mmdebstrap")
    notice(f"Making {HOMEMADE_BASE} from Debian {SUITE}")
    with tempfile.TemporaryDirectory() as folder:
        tar = Path(folder, "base.tar")
        command = ["mmdebstrap", "--variant=essential", f"--include={PACKAGES}", *OPTIONS]
        done = subprocess.run([*command, SUITE, tar, *mirrors], capture_output=True, text=True)
        if done.returncode:
            raise TwiceError("\n  ".join(["mmdebstrap failed:", *done.stderr.splitlines()[-8:]]))
        repository, tag = HOMEMADE_BASE.split(":")
        with explained("import the base image"):
            engine.api.import_image_from_file(str(tar), repository=repository, tag=tag)
    if not engine.image(HOMEMADE_BASE):
        raise TwiceError("Docker did not import the base image. Check its log, and the free disk space.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mirror", nargs="*", help="a Debian mirror, in place of mmdebstrap's default")
    parser.add_argument("--force", action="store_true", help="make it even if it is there")
    args = parser.parse_args()
    try:
        make(args.mirror, force=args.force)
    except TwiceError as error:
        notice(f"error: {error}")
        sys.exit(error.exit_code)
    print(HOMEMADE_BASE)


if __name__ == "__main__":
    main()
