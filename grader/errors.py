"""Every error that the grader raises on purpose."""


class GraderError(Exception):
    """A wrong call or an unusable input. The message names the cause, and a command exits 2 with it."""


class RefusedError(GraderError):
    """One submission cannot be read. This becomes that student's `problem`, and the class goes on."""
