"""Which runs are in the denominator of a model's score."""

from twice.judge.verdict import Judged


def counts(run: Judged) -> bool:
    """A failure of the harness or of a model's endpoint is left out.

    A run in which the agent never made the call that the fault waits for is `invalid` too, but it stays, as a
    failure. Leaving it out would raise the score of a model that mostly does nothing.
    """
    return not (run.record.spoiled or run.record.not_applicable)
