"""Times ResNet-50 beside another revision. Each runs its own benchmark, with the Python packages installed here."""

import os
import re
import subprocess
import sys
import tomllib
from functools import partial
from importlib.metadata import distributions
from pathlib import Path

from convdv.core.errors import SetupError

from .measure import EXTRA_PACKAGES, OWN_TREE, Cost, Revision, on_one_core, python_path
from .network import guide_by_resnet50
from .report import heading, metric, rows

_BENCH = "scripts/bench.py"
# Every revision has this function, and prints a row of this form: cycles, CPU seconds and wall seconds.
_BUILD = "import pathlib, sys; from benchmarks.measure import warm_up; warm_up(pathlib.Path(sys.argv[1]))"
_ROW = re.compile(r"^ +\d+ layers +([\d,]+) +(\d+\.\d\d) *(\d+\.\d\d) ", re.MULTILINE)
_PGO_BY_BUILD = {"ordinary build": "off", "profile-guided build": "on"}


def export(name: str, folder: Path) -> Revision:
    """Unpack a Git revision below `folder`."""
    commit = _output(
        ["git", "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}"], f"git cannot find {name}"
    )
    revision = Revision(commit.strip(), folder / "revision")
    archive = folder / "revision.tar"
    _output(["git", "archive", "--prefix=revision/", "-o", archive, revision.commit], f"git cannot export {name}")
    _output(["tar", "-xf", archive, "-C", folder], f"cannot unpack {name}")
    if not (revision.tree / _BENCH).is_file():
        raise SetupError(f"{name} has no {_BENCH}")
    _install_missing_dependencies(revision.tree)
    return revision


def _install_missing_dependencies(tree: Path) -> None:
    """Install below a revision's tree what it needs and this one does not, so that the environment stays as it is."""
    needed = tomllib.loads((tree / "pyproject.toml").read_text())["project"]["dependencies"]
    if missing := [requirement for requirement in needed if not _is_installed(requirement)]:
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--constraint", "requirements.txt"]
        _output([*install, "--target", EXTRA_PACKAGES, *missing], f"cannot install {', '.join(missing)}", tree)


def _is_installed(requirement: str) -> bool:
    name = re.split(r"[^\w.-]", requirement)[0]
    return any(distributions(name=name))


def resnet50_against(revision: Revision, folder: Path, rounds: int) -> None:
    """Print the times of both our builds over the revision's. It is long enough to run once, whatever `rounds` is."""
    name = revision.name
    _python(revision.tree, "off", "-c", _BUILD, folder)
    guide_by_resnet50()
    heading("ResNet-50 fprop, int8, all at once on one core")
    ours = {build: partial(_resnet50, OWN_TREE, pgo) for build, pgo in _PGO_BY_BUILD.items()}
    costs = on_one_core({**ours, name: partial(_resnet50, revision.tree, "off")})
    rows(costs)
    for build in ours:
        metric(f"CPU time of the {build} over that of {name}", costs[build].cpu / costs[name].cpu)


def _resnet50(tree: Path, pgo: str) -> Cost:
    output = _python(tree, pgo, _BENCH, "resnet50")
    if not (found := _ROW.search(output)):
        raise SetupError(f"{tree / _BENCH} printed no time for ResNet-50:\n{output}")
    cycles, cpu, wall = (float(figure.replace(",", "")) for figure in found.groups())
    return Cost(cycles, cpu, wall)


def _python(tree: Path, pgo: str, *arguments: str | Path) -> str:
    """Run Python with a tree's packages ahead of the installed ones, and return what it prints."""
    path = python_path(tree)
    return _output(
        [sys.executable, *arguments], f"the benchmark in {tree} failed", tree, PYTHONPATH=path, CONVDV_PGO=pgo
    )


def _output(command: list[str | Path], complaint: str, tree: Path = OWN_TREE, **variables: str) -> str:
    try:
        done = subprocess.run(
            command, cwd=tree, env=os.environ | variables, capture_output=True, text=True, check=False
        )
    except OSError as error:
        raise SetupError(f"{complaint}: {error}") from error
    if done.returncode:
        raise SetupError(f"{complaint}: {done.stderr.strip()}")
    return done.stdout
