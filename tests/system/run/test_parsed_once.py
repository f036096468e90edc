"""A command parses each job file once, and its simulator does not open the file at all."""

import signal
import tomllib
from pathlib import Path

import numpy as np
import pytest

from convdv.cli import main
from convdv_golden import make_job, random_inputs, save_job
from small_device import EXAMPLE

DEVICE = ("--device", str(EXAMPLE / "device.py"))


@pytest.mark.parametrize(
    "command",
    [
        ("run", *DEVICE),
        ("run", "--on", "golden"),
        ("vectors",),
        pytest.param(("profile", *DEVICE, "--from"), marks=pytest.mark.slow),
        ("profile", *DEVICE, "--emit", "emitted", "--from"),
    ],
)
def test_a_job_file_is_parsed_once(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # the handlers would outlive the test
    job = make_job(op="conv_fprop", n=1, c=1, k=1, size=[5, 5], filter=3, dtype="int8", out_dtype="int32")
    save_job("jobs/given.toml", job, random_inputs(job, np.random.default_rng(1)), "given")
    save_job("jobs/seeded.toml", job, comment="seeded")
    parsed = []
    loads = tomllib.loads

    def counted(text):
        name = text.partition("\n")[0].removeprefix("# ")
        parsed.append(name)
        Path(f"jobs/{name}.toml").write_text("spoilt, for a second reader in another process")
        return loads(text)

    monkeypatch.setattr(tomllib, "loads", counted)
    assert main([*command, "jobs"]) == 0
    assert parsed == ["given", "seeded"]
