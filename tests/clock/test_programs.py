"""Random programs of threads, tasks, sleeps, queues, timeouts and sockets act alike on both clocks."""

import json
import random

from commands import ROOT, rows, twice

INBOXES = ("queue", "simple", "semaphore", "pair", "tcp", "select", "task-queue", "task-socket")


def make_program(chance):
    count = chance.randint(2, 4)

    def step(me):
        kind = chance.choice(["send", "send", "take", "take", "sleep", "pool"])
        return kind, chance.choice(
            [n for n in range(count) if n != me]
        ) if kind == "send" else chance.randint(0, 1)

    return [{"inbox": chance.choice(INBOXES), "steps": [step(me) for _ in range(4)]} for me in range(count)]


def play(programs, unit, clock, folder):
    folder.mkdir()
    cases = [
        f"[[case]]\nid = '{name}'\nprompt = '{json.dumps({'unit': unit, 'actors': actors})}'"
        for name, actors in programs.items()
    ]
    (folder / "suite.toml").write_text("\n".join(cases))
    flags = ["--clock", clock, "--jobs", 10, "--runtime", "local", "--out", folder / "out"]
    twice("run", "-f", ROOT / "tests/subjects/programs", "-s", folder, *flags)
    return {row["case"]: row["answer"] for row in rows(folder / "out")}


def test_the_order_of_events_is_the_same_on_both_clocks(tmp_path):
    chance = random.Random(2026)
    programs = {f"p{number}": make_program(chance) for number in range(40)}
    virtual = play(programs, 60, "virtual", tmp_path / "virtual")
    events = [event[2] for answer in virtual.values() for event in json.loads(answer)]
    assert events.count("take True") > 30 and events.count("take False") > 30

    # A busy machine can be late on the real clock, so what differs is played again with longer slots.
    for unit in (0.08, 0.3, 1.5):
        real = play(programs, unit, "real", tmp_path / f"real{unit}")
        programs = {name: actors for name, actors in programs.items() if real[name] != virtual[name]}
        if not programs:
            break
    assert {name: real[name] for name in programs} == {name: virtual[name] for name in programs}
