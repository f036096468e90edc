"""Tables for the console."""

from collections.abc import Sequence

from convdv_golden import Job


def aligned(cells: Sequence[Sequence[str]], text_columns: int) -> list[str]:
    """Plain text that never wraps or cuts a cell, so that a log holds what a terminal does."""
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = "<" * text_columns + ">" * (len(widths) - text_columns)
    return [
        "  ".join(f"{cell:{align}{width}}" for cell, align, width in zip(line, aligns, widths, strict=True)).rstrip()
        for line in cells
    ]


def job_shape(job: Job) -> str:
    parts = [by((job.n, job.c, *job.size))]
    if job.is_conv:
        parts.append(f"k{job.k}" + (f" g{job.groups}" if job.groups > 1 else ""))
    if job.is_conv or job.is_pool:
        parts.append(by(job.filter) + (f"/{by(job.stride)}" if max(job.stride) > 1 else ""))
    return " ".join(parts)


def by(sizes: Sequence[int]) -> str:
    return "x".join(map(str, sizes))
