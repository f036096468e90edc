"""Runs the convdv command as a user would."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parent.parent
CONVDV = Path(sys.executable).with_name("convdv")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def line(self, label):
        """The text after a label of the first failure."""
        return re.search(rf"^  {label} +(.*)$", self.out, re.MULTILINE)[1]

    @property
    def replay_arguments(self):
        return shlex.split(self.line("replay"))[1:]


def convdv(*arguments, cwd=None, env=None):
    done = subprocess.run([CONVDV, *map(str, arguments)], capture_output=True, text=True, cwd=cwd, env=env, check=False)
    assert "Traceback" not in done.stderr, done.stderr
    return Outcome(done.returncode, done.stdout, done.stderr)


def entries(folder):
    return json.loads((folder / "results.json").read_text())["jobs"]
