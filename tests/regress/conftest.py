import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from commands import CHECKOUT, CONVDV, convdv
from planted import switched_on


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """A copy of convdv without any RTL: nothing can fall back on the checkout's, and no edit changes it mid-test."""
    folder = tmp_path_factory.mktemp("installed")
    for root in ("tb", "golden"):
        shutil.copytree(CHECKOUT / root, folder / root)
    return {"PYTHONPATH": f"{folder / 'tb'}:{folder / 'golden'}"}


class Regress(NamedTuple):
    """Runs a small plan on the planted RTL, in a folder of its own."""

    folder: Path
    rtl: Path
    installed: dict

    def plan(self, *entries):
        runs = "".join(f'[[suite.smoke.runs]]\nconfigs = ["tiny"]\n{entry}\n' for entry in entries)
        features = '[[feature]]\nname = "Pooling <b>"\ntests = ["pool_max"]\n[[feature]]\nname = "All"\ntests = ["*"]\n'
        (self.folder / "plan.toml").write_text(f'version = 1\nclosure_config = "tiny"\n{features}{runs}')

    def arguments(self, *flags):
        return ["regress", "--plan", "plan.toml", "--rtl", self.rtl, "--out", "out", "--no-debug", *flags]

    def environment(self, bug=None):
        return switched_on(bug) | self.installed

    def __call__(self, *flags, bug=None):
        return convdv(*self.arguments(*flags), cwd=self.folder, env=self.environment(bug))

    def start(self, *flags, bug=None):
        command = [CONVDV, *self.arguments(*flags)]
        # A shell ignores SIGINT in what it runs in the background, and children inherit that.
        return subprocess.Popen(
            command,
            cwd=self.folder,
            env=self.environment(bug),
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def saved_runs(self):
        journal = self.folder / "out/journal.jsonl"
        return journal.read_text().count("\n") - 1 if journal.exists() else 0

    @staticmethod
    def wait_for(condition, process=None):
        deadline = time.monotonic() + (900 if process else 60)  # a process may have to build first
        while not (value := condition()):
            assert not process or process.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return value


@pytest.fixture
def regress(tmp_path, planted_rtl, installed):
    return Regress(tmp_path, planted_rtl, installed)
