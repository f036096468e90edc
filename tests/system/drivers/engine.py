"""Copies of examples/matrix_engine with other drivers. They share the example's build of the RTL."""

from commands import CHECKOUT
from system.ports.designs import copy_of, edit

EXAMPLE = CHECKOUT / "examples/matrix_engine"
SMALL = '"m": range(1, 5), "n": range(1, 5), "k": range(4, 17, 4)'


def small_copy(folder, jobs_in_flight=1):
    adapter = copy_of(EXAMPLE, folder)
    edit(adapter, '"k": range(4, 257, 4)', SMALL)
    edit(adapter, "max_in_flight = 2", f"max_in_flight = {jobs_in_flight}")
    return adapter


def with_methods(folder, methods, jobs_in_flight=1):
    """Return an adapter that has these methods in place of its own `reset` and `launch`."""
    adapter = small_copy(folder, jobs_in_flight)
    adapter.write_text(adapter.read_text().partition("    async def reset")[0] + methods)
    return adapter
