import subprocess
from datetime import date

import pytest

from twice import api
from twice.errors import TwiceError
from twice.records.read import read_manifest
from twice.runtime.base import Drift
from twice.runtime.choose import choose_runtime

local_only = pytest.mark.parametrize("runtime", ["local"], indirect=True)
VERSION = "import wirelib; result = wirelib.VERSION"


def packages(runtime, subject, *requirements, latest=False, lock="requirements"):
    return runtime.build(subject, lock, Drift(requirements, latest)).packages


def test_a_version_replaces_its_pin_and_the_rest_stay(runtime, subject, start, ask):
    assert packages(runtime, subject, "WireLib==2.0") == {
        "agentkit": "1.0",
        "sidelib": "1.0",
        "wirelib": "2.0",
    }
    guest = start(subject, Drift(("WireLib==2.0",)))
    assert ask(guest, VERSION) == "2.0"
    assert ask(guest, "import wirelib.only_in_1") == "ModuleNotFoundError"
    listed = "from importlib.metadata import *; result = sorted(d.version for d in distributions())"
    assert ask(guest, listed) == ["1.0", "1.0", "2.0"]


@local_only
def test_a_bare_name_moves_to_the_newest_that_fits(runtime, subject):
    assert packages(runtime, subject, "wirelib") == {"agentkit": "1.0", "sidelib": "1.0", "wirelib": "2.0"}


@local_only
def test_a_version_that_the_framework_rules_out_is_forced_with_a_notice(runtime, subject, capsys):
    assert packages(runtime, subject, "wirelib==3.0") == {
        "agentkit": "1.0",
        "sidelib": "1.0",
        "wirelib": "3.0",
    }
    assert "rules that version out" in capsys.readouterr().err


@local_only
def test_latest_moves_everything(runtime, subject):
    assert packages(runtime, subject, latest=True) == {"agentkit": "2.0", "sidelib": "2.0", "wirelib": "3.0"}
    assert packages(runtime, subject, "agentkit==1.0", latest=True)["wirelib"] == "2.0"


@local_only
def test_latest_says_which_newest_release_it_could_not_take(runtime, subject, capsys):
    packages(runtime, subject, latest=True)
    assert "took" not in capsys.readouterr().err
    packages(runtime, subject, "agentkit==1.0", latest=True)
    assert "took wirelib 2.0" in (said := capsys.readouterr().err)
    assert "--with wirelib==3.0" in said


@local_only
def test_a_date_takes_the_releases_of_that_day_even_from_before_the_pin(runtime, subject):
    (subject.folder / "requirements.in").write_text("agentkit==2.0\nwirelib==3.0\n")
    days = date(2001, 12, 31), date(2002, 1, 1)
    found = [runtime.build(subject, "requirements", Drift(as_of=day)).packages for day in days]
    assert found == [dict.fromkeys(("agentkit", "sidelib", "wirelib"), version) for version in ("1.0", "2.0")]


@local_only
def test_a_second_lock_drifts_though_the_first_constrains_it(runtime, subject):
    (subject.folder / "extras.in").write_text("-r requirements.in\n-c requirements.lock\nsidelib\n")
    found = packages(runtime, subject, "wirelib==2.0", lock="extras")
    assert found == {"agentkit": "1.0", "sidelib": "1.0", "wirelib": "2.0"}


def test_a_patched_checkout_shows_in_the_version_and_follows_edits(runtime, subject, checkout, start, ask):
    first = packages(runtime, subject, str(checkout))["wirelib"]
    assert first.startswith("1.0+local.")
    assert ask(start(subject, Drift((str(checkout),))), VERSION) == "patched"

    later = choose_runtime(runtime.name)
    assert packages(later, subject, f"wirelib @ {checkout.as_uri()}")["wirelib"] == first
    with (checkout / "source.py").open("a") as file:
        file.write("RETRIES = 0\n")
    assert packages(later, subject, str(checkout))["wirelib"] not in (first, "1.0")
    later.close()


@local_only
def test_a_git_url_shows_its_commit(runtime, subject, checkout, start, ask):
    checkout = checkout.rename(checkout.with_name("repository"))
    git = ["git", "-C", checkout, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Patch"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True)
    url = f"git+{checkout.as_uri()}"
    assert packages(runtime, subject, url)["wirelib"] == f"1.0+git.{commit[:12]}"
    assert ask(start(subject, Drift((url,))), VERSION) == "patched"


@local_only
@pytest.mark.parametrize(
    ("requirements", "message"),
    [
        (["wirelib=2"], "is not a requirement"),
        (["--pre"], "is not a requirement"),
        (["./nowhere"], "is not a wheel, or a folder"),
        (["wirelib==9"], r"(?s)my agent with your wirelib: does not resolve.*wirelib==9"),
        (["wirelib==1.0", "wirelib==2.0"], "names wirelib twice"),
    ],
)
def test_a_bad_requirement_is_one_error(runtime, subject, requirements, message):
    with pytest.raises(TwiceError, match=message):
        packages(runtime, subject, *requirements)


def test_run_takes_a_date_and_records_it(subject, twice, tmp_path):
    out = tmp_path / "out"
    (subject.folder / "adapter.py").write_text("def run(task):\n    return 'Done'\n")
    run = ("run", "-f", subject.folder, "-s", "double-exec", "-c", "500", "--runtime", "local", "--out", out)
    with pytest.raises(TwiceError, match="is not a date"):
        api.run(as_of="1/2/2002")
    with pytest.raises(TwiceError, match="Give one of them"):
        api.run(as_of=date(2002, 1, 1), latest=True)
    done = twice(*run, "--as-of", "2002-01-01")
    assert out.exists(), done.stderr
    (entry,) = read_manifest(out).subjects.values()
    assert entry.drift == ("packages of 2002-01-01",)
    assert entry.environments["requirements"].packages["agentkit"] == "2.0"
