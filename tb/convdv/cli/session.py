"""TRANSITION: use flows/session.py."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from convdv.files.output_folder import OutputFolder
from convdv.flows.session import Origin, open_session

from .options import run_options_from, sim_config_from


class Session:
    def __init__(self, inner: Any) -> None:
        self.inner, self.pending = inner, list[Any]()
        self.tally, self.facts, self.caveats, self.simulate = inner.tally, inner.facts, inner.caveats, inner.simulate

    def __str__(self) -> str:
        return str(self.inner.summary)

    def record(self, position: int, result: Any, title: str = "", quiet: bool = False) -> None:
        if result.failure:
            self.pending.append((position, result, title, quiet))
        else:
            self.inner.record(position, result, title, quiet=quiet)

    def keep(self, position: int, result: Any, request: Any, place: int) -> None:
        pending, self.pending = self.pending, []
        for own, recorded, title, quiet in pending:
            origin = Origin(request, place) if own == position and result.failure else None
            self.inner.record(own, recorded, title, origin, quiet)


@contextmanager
def session(out: OutputFolder, title: str, planned: int, args: argparse.Namespace, **facts: Any) -> Iterator[Session]:
    with open_session(out, title, planned, sim_config_from(args), run_options_from(args), **facts) as inner:
        running = Session(inner)
        try:
            yield running
        finally:
            running.keep(-1, None, None, 0)
