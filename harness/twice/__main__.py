"""`python -m twice`."""

from twice.cli import main

main()
