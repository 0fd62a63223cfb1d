import json
import os
import signal
import threading
from pathlib import Path

import pytest

from twice.errors import TwiceError

local_only = pytest.mark.parametrize("runtime", ["local"], indirect=True)


def test_a_guest_has_its_lock_and_folder_and_nothing_of_the_host(subject, start, ask, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-users-own")
    guest = start(subject)
    assert ask(guest, "import agentkit; result = agentkit.VERSION") == "1.0"
    assert ask(guest, "result = subprocess.check_output(['agentkit'], text=True)") == "agentkit ran\n"
    assert ask(guest, "result = open(sys.argv[1]).read()") == "# first\n"
    assert ask(guest, "import pytest") == "ModuleNotFoundError"
    assert ask(guest, "import twice.server") == "ModuleNotFoundError"
    env = ask(guest, "result = dict(os.environ)")
    assert (env["TELEMETRY"], env["OPENBLAS_NUM_THREADS"]) == ("off", "1")
    assert not {"OPENAI_API_KEY", "PIP_INDEX_URL"} & env.keys()
    assert env["HOME"] != str(Path.home())
    assert ask(guest, "open('note', 'w').close(); result = os.listdir(os.environ['HOME'])") == ["note"]
    long = "é" * 1_000_000
    assert ask(guest, f"result = '{long}'") == long


def test_a_guest_that_floods_and_dies_ends_its_output_and_leaves_its_last_words(subject, start):
    guest = start(subject)
    leave_child = "subprocess.Popen(['sleep', '600'])"
    guest.write(json.dumps(f"{leave_child}; sys.exit('x' * 3_000_000 + ' farewell')").encode() + b"\n")
    assert guest.readline() == b""
    assert guest.last_words().endswith("x farewell")
    assert len(guest.last_words()) < 10_000
    guest.stop()
    guest.stop()
    with pytest.raises(OSError):
        guest.write(b"\n")


def test_closing_frees_a_reader_of_a_stuck_guest_and_allows_no_more(runtime, subject, start, ask):
    guest = start(subject)
    ask(guest, "pass")
    guest.write(b'"time.sleep(600)"\n')
    read = []
    reader = threading.Thread(target=lambda: read.append(guest.readline()))
    reader.start()
    runtime.close()
    reader.join(30)
    assert read == [b""]
    with pytest.raises(TwiceError, match="closed"):
        start(subject)


def test_a_guest_cannot_take_more_than_its_memory(subject, start, ask):
    guest = start(subject, memory_mb=128)
    take = "result = subprocess.run([sys.executable, '-c', 'b\"x\" * ({} << 20)']).returncode"
    assert ask(guest, take.format(32)) == 0
    assert ask(guest, take.format(256)) != 0


@local_only
def test_stopping_ends_what_the_guest_started_and_removes_its_home(subject, start, ask):
    guest = start(subject)
    assert ask(guest, "result = os.getsid(0)") != os.getsid(0)
    child = ask(guest, "result = subprocess.Popen(['sleep', '600'], process_group=0).pid")
    home = Path(ask(guest, "result = os.getcwd()"))
    command = Path(f"/proc/{child}/cmdline")
    assert home.exists() and command.exists()
    guest.stop()
    assert not home.exists()
    assert not command.exists() or not command.read_bytes()


@local_only
def test_a_killed_guest_leaves_nothing_running_even_in_another_session(subject, start, ask):
    guest, other = start(subject), start(subject)
    leave = "result = subprocess.Popen(['sleep', '60'], start_new_session=True, stdout=-3, stderr=-3).pid"
    left, others = (Path(f"/proc/{ask(one, leave)}/cmdline") for one in (guest, other))
    os.kill(guest.pid, signal.SIGKILL)
    guest.stop()
    assert not left.exists() or not left.read_bytes()
    assert others.read_bytes()
