"""What runs beside a subject, in the subject's own environment. It uses the standard library alone."""

from .task import Task, Tool

__all__ = ["Task", "Tool"]
