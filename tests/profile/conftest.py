import shlex
from typing import NamedTuple

import pytest

from convdv.cli import main
from convdv_golden import read_job


class Read(NamedTuple):
    status: int
    jobs: list
    err: str


@pytest.fixture
def read(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def emit(flags="", text=None, encoding="utf-8"):
        if text is not None:
            (tmp_path / "list").write_bytes(text.encode(encoding))
            flags += " --from list"
        status = main(["profile", *shlex.split(flags), "--emit", "jobs"])
        return Read(
            status, [read_job(path)[0] for path in sorted(tmp_path.glob("jobs/*.toml"))], capsys.readouterr().err
        )

    return emit
