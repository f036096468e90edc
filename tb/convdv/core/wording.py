"""Words a message's numbers."""


def counted(number: int, noun: str) -> str:
    """Return the number with its noun, such as `1 job` or `1,200 jobs`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
