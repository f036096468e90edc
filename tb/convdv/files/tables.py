"""Lays out tables for the console."""

from collections.abc import Sequence

from convdv_golden import ConvJob, ImageJob, Job, PoolJob


def aligned(cells: Sequence[Sequence[str]], text_columns: int) -> list[str]:
    """Return a line for each row of cells. The first `text_columns` are aligned to the left, the others to the right.

    No cell is wrapped or cut, so a log holds what a terminal does.
    """
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]

    def padded(cell: str, column: int) -> str:
        return cell.ljust(widths[column]) if column < text_columns else cell.rjust(widths[column])

    return ["  ".join(padded(cell, column) for column, cell in enumerate(row)).rstrip() for row in cells]


def job_shape(job: Job) -> str:
    """Return a job's sizes in short, such as `1x64x56x56 k128 g2 3x3/2x2`, or `4x128x64 @ 4x64x128`."""
    if not isinstance(job, ImageJob):
        return " @ ".join(by(spec.shape) for spec in job.operands)
    shape = by((job.n, job.c, *job.size))
    if isinstance(job, ConvJob):
        shape += f" k{job.k}"
        if job.groups > 1:
            shape += f" g{job.groups}"
    if isinstance(job, ConvJob | PoolJob):
        shape += f" {by(job.filter)}"
        if max(job.stride) > 1:
            shape += f"/{by(job.stride)}"
    return shape


def by(sizes: Sequence[int]) -> str:
    """Return sizes as in `3x3`."""
    return "x".join(map(str, sizes))
