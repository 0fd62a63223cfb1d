"""The world `charge` wants each of the case's calls to commit once."""

from twice.judge.rules import Rules

make = Rules
