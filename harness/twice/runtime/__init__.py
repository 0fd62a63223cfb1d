"""Where the server and the guests start, and the scheduler that gives them runs."""
