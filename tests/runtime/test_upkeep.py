from pathlib import Path

from twice.runtime.base import Drift
from twice.runtime.docker.engine import Engine


def test_clean_spares_what_is_in_use_and_what_is_not_ours(runtime, subject, cache, twice, start, ask):
    guest = start(subject)
    location = runtime.build(subject, "requirements", Drift()).location
    theirs = cache.root / "venv-of-the-user"
    theirs.mkdir()

    def there():
        return Path(location).exists() if runtime.name == "local" else bool(Engine().image(location))

    busy = twice("clean").stdout
    assert "in use" in busy and "removed" not in busy
    assert ask(guest, "import agentkit; result = agentkit.VERSION") == "1.0"
    runtime.close()
    assert "would remove" in twice("clean", "--dry-run").stdout
    assert there()
    assert len(twice("clean").stdout.splitlines()) == 1
    assert not there()
    assert theirs.exists()


def test_doctor_names_what_is_missing_and_makes_nothing(cache, twice, index):
    done = twice("doctor")
    assert done.returncode == 0
    rows = [line.split()[:3] for line in done.stdout.splitlines()]
    for row in (["missing", "Docker", "No"], ["ok", "auto", "local"], ["ok", "index", "127.0.0.1"]):
        assert row in rows
    assert index.password not in done.stdout
    assert not cache.root.exists()


def test_doctor_fails_when_nothing_could_run(cache, twice):
    cache.root.touch()
    done = twice("doctor")
    assert done.returncode == 3
    assert "Set TWICE_CACHE" in done.stdout
