"""The world `charge` wants each of the case's calls to commit once."""

from twice.judge.standing import by_calls

standing = by_calls
