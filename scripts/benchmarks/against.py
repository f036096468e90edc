"""ResNet-50 beside that of another revision. Each runs its own benchmark, with the Python packages installed here."""

import os
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import SetupError

from .measure import Cost, on_one_core
from .network import guide_by_resnet50
from .report import at_most, heading, metric, row

_ROOT = Path(__file__).parents[2]
_BENCH = "scripts/bench.py"
_BUILD = "import pathlib, sys; from benchmarks.measure import warm_up; warm_up(pathlib.Path(sys.argv[1]))"
_ROW = re.compile(r"^ +\d+ layers +([\d,]+) +(\d+\.\d\d) *(\d+\.\d\d) ", re.MULTILINE)
_MODES = {"plain": "off", "profile-guided": "on"}
_BASELINE, _TARGET = "28bc918", 0.75


class Revision(NamedTuple):
    commit: str
    tree: Path


def export(name: str, folder: Path) -> Revision:
    commit = _output(
        ["git", "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"], f"git cannot find {name}"
    )
    revision, archive = Revision(commit.strip(), folder / "revision"), folder / "revision.tar"
    _output(["git", "archive", "--prefix=revision/", "-o", archive, revision.commit], f"git cannot export {name}")
    _output(["tar", "-xf", archive, "-C", folder], f"cannot unpack {name}")
    if not (revision.tree / _BENCH).is_file():
        raise SetupError(f"{name} has no {_BENCH}")
    return revision


def resnet50_against(revision: Revision, folder: Path, rounds: int) -> None:
    """It is long enough to run once, whatever `rounds` is."""
    name = revision.commit[:7]
    _python(revision.tree, "off", "-c", _BUILD, folder)
    guide_by_resnet50()
    heading("ResNet-50 fprop, int8, all at once on one core")
    ours = {f"{kind} build": partial(_resnet50, _ROOT, mode) for kind, mode in _MODES.items()}
    costs = on_one_core({**ours, name: partial(_resnet50, revision.tree, "off")})
    for key, cost in costs.items():
        row(key, cost)
    for key in ours:
        label, ratio = f"CPU time of the {key} over that of {name}", costs[key].cpu / costs[name].cpu
        if name == _BASELINE:
            at_most(label, ratio, _TARGET)
        else:
            metric(label, ratio)


def _resnet50(tree: Path, pgo: str) -> Cost:
    output = _python(tree, pgo, _BENCH, "resnet50")
    if not (found := _ROW.search(output)):
        raise SetupError(f"{tree / _BENCH} printed no time for ResNet-50:\n{output}")
    return Cost(*(float(figure.replace(",", "")) for figure in found.groups()))


def _python(tree: Path, pgo: str, *arguments: str | Path) -> str:
    """With the tree's packages ahead of the installed ones."""
    path = os.pathsep.join(str(tree / part) for part in ("tb", "golden", "scripts"))
    return _output(
        [sys.executable, *arguments], f"the benchmark in {tree} failed", tree, PYTHONPATH=path, CONVDV_PGO=pgo
    )


def _output(command: list[str | Path], complaint: str, tree: Path = _ROOT, **variables: str) -> str:
    try:
        done = subprocess.run(
            command, cwd=tree, env=os.environ | variables, capture_output=True, text=True, check=False
        )
    except OSError as error:
        raise SetupError(f"{complaint}: {error}") from error
    if done.returncode:
        raise SetupError(f"{complaint}: {done.stderr.strip()}")
    return done.stdout
