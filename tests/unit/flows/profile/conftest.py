import shlex
from typing import NamedTuple

import pytest

from convdv import cli
from convdv_golden import read_job


class Read(NamedTuple):
    """Holds what `convdv profile --emit` gave."""

    status: int
    jobs: list
    err: str


@pytest.fixture
def profile(tmp_path, monkeypatch):
    """Return a function that runs `convdv profile` in this process and in a fresh folder, and gives its status."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    return lambda *flags: cli.main(["profile", *map(str, flags)])


@pytest.fixture
def read(profile, tmp_path, capsys):
    """Return a function that gives the jobs which some flags, and perhaps the text of a list, stand for."""

    def emit(flags="", text=None, encoding="utf-8"):
        if text is not None:
            (tmp_path / "list").write_bytes(text.encode(encoding))
            flags += " --from list"
        status = profile(*shlex.split(flags), "--emit", "jobs")
        jobs = [read_job(path)[0] for path in sorted(tmp_path.glob("jobs/*.toml"))]
        return Read(status, jobs, capsys.readouterr().err)

    return emit
