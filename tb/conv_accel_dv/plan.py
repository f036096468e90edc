from .planner import plan  # noqa: F401  # TRANSITION
