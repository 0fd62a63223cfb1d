"""Journals written by hand. A request holds the events that belong to it, and `numbered` lays them out."""

import json


def numbered(events):
    journal = []
    for event in events:
        seq = len(journal) + 1
        first = {name: value for name, value in event.items() if name != "then"}
        for one in [first, *({"request": seq, "t": event.get("t", 0)} | e for e in event.get("then", ()))]:
            journal.append({"seq": len(journal) + 1, "t": 0} | one)
    return journal


def request(on, *then, **fields):
    return {"kind": "request", "on": on, "then": then, **fields}


def call(tool, args, *then, **fields):
    return request("tool", *then, tool=tool, args=args, **fields)


def reply(status=200, body=None, **fields):
    return {"kind": "reply", "status": status, "body": json.dumps(body), **fields}


def commit(tool, args=None, **fields):
    return {"kind": "commit", "tool": tool, "args": args, **fields}


def fault(index=0, **fields):
    return {"kind": "fault", "fault": index, **fields}


def turn(*results, calls=(), task="Do it.", status=200, **fields):
    """A model request that holds the task and these tool results, and a reply that calls these tools."""
    messages = [{"role": "user", "content": task}, *({"role": "tool", "content": text} for text in results)]
    message = {"tool_calls": [{"function": {"name": name, "arguments": "{}"}} for name in calls]}
    answer = [reply(status, {"choices": [{"message": message}]})] if status else []
    return request("model", *answer, body=json.dumps({"messages": messages}), **fields)
