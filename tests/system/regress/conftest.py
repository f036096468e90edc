import json
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest
from junitparser import JUnitXml

from commands import convdv, started
from small_device import DEVICE, write_adapter

# With the variable set, jobs of several channels go wrong. The test `one_channel` has none of those.
ADAPTER = """\
    async def run(self, job, inputs, pauses):
        out = (await super().run(job, inputs, pauses))["out"]
        return {"out": out + 1 if job.c > 1 and os.environ.get("BROKEN") else out}

class OneChannel(convdv.RandomJobsTest):
    jobs = convdv.conv_jobs(c=[1])
"""
FEATURES = """\
[[feature]]
name = "Forward <b>"
tests = ["conv_fprop"]
[[feature]]
name = "All"
tests = ["*"]
"""


class Regress(NamedTuple):
    """Runs `convdv regress` with a small plan on a small device, in a folder of its own."""

    folder: Path

    @property
    def out(self):
        return self.folder / "out"

    def plan(self, *entries):
        runs = "".join(f'[[suite.smoke.runs]]\nconfigs = ["default"]\n{entry}\n' for entry in entries)
        (self.folder / "plan.toml").write_text(f"version = 1\n{FEATURES}{runs}")

    def environment(self, broken=False):
        return os.environ | {"BROKEN": "1" if broken else ""}

    def __call__(self, *flags, broken=False):
        return convdv(*self._arguments(flags), cwd=self.folder, env=self.environment(broken))

    def start(self, *flags, broken=False):
        options = {"cwd": self.folder, "env": self.environment(broken), "stderr": subprocess.PIPE, "text": True}
        return started(*self._arguments(flags), **options)

    def saved_runs(self):
        journal = self.out / "journal.jsonl"
        return max(0, journal.read_text().count("\n") - 1) if journal.exists() else 0

    def report(self):
        """Return results.json, once results.xml and the page are seen to agree with it."""
        document = json.loads((self.out / "results.json").read_text())
        junit = JUnitXml.fromfile(str(self.out / "results.xml"))
        assert all(case.is_passed for suite in junit for case in suite) == (document["verdict"] == "passed")
        assert f"<h1>smoke: {document['verdict']}" in (self.out / "report.html").read_text()
        return document

    def _arguments(self, flags):
        return ["regress", "--plan=plan.toml", "--out=out", *DEVICE, *flags]


@pytest.fixture
def regress(tmp_path):
    write_adapter(tmp_path, ADAPTER)
    return Regress(tmp_path)
