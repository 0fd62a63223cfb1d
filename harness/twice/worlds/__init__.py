"""A world is one folder: the tools, the state behind them, and the state that is wanted.

`setup.py` has the model `Setup`, `server.py` has `make(run)`, and `rules.py` has `make(case, record)`.
The core loads each through `spec.world.world_part`, and only where it needs it.
"""
