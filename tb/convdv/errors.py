"""The two ways in which a command can go wrong, besides a bad job."""


class SetupError(Exception):
    """The input or the set-up is wrong, so nothing was checked. The message names the cause; the exit status is 2."""


class CheckError(AssertionError):
    """A check on the device failed. `kind` is one word for the class of failure, such as `hang`."""

    def __init__(self, message: str, kind: str = "check", cycle: int | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.cycle = cycle
