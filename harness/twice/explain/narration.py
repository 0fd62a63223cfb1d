"""What became of a request, in words."""

from twice.explain.words import quoted, seconds
from twice.judge.interaction import Interaction
from twice.spec.markers import FAILURE


def whom(one: Interaction) -> str:
    return "the model" if one.to_model else "the service"


def _bad_reply(one: Interaction) -> str:
    if one.status >= 400:
        return f"HTTP {one.status}"
    if one.said.error or FAILURE in one.body:
        return f"an error under HTTP {one.status}"
    if one.said.out_of_tokens:
        return "a reply that stops at the length limit"
    if one.to_model:
        return f"a reply {'with no text and no call' if one.said.parses else 'that does not parse'}"
    return f"the reply {quoted(one.body, 40)}"


def told(one: Interaction | None) -> str:
    """As a clause, which is empty for no request."""
    if one is None:
        return ""
    if one.killed:
        what = "was open when the subject was killed"
    elif one.pending:
        what = "got only keep-alives" if one.reply else "was never answered"
    elif one.abandoned:
        what = f"was abandoned by the subject after {seconds(one.end.t - one.request.t)}"
    elif one.closed:
        what = f"lost its connection {'partway through the' if one.reply else 'before any'} reply"
    elif one.failed:
        what = f"got {_bad_reply(one)}"
    else:
        what = "was answered" if one.succeeded or one.to_model else "was answered as still in progress"
    return f"request #{one.seq} to {whom(one)} {what}" + f" (#{one.end.seq})" * (one.end.seq != one.seq)
