"""Open a failure's waves in GTKWave or Surfer."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from convdv.core.errors import SetupError

_VIEWERS = {"gtkwave": ["waves.fst", "waves.gtkw"], "surfer": ["waves.fst", "--command-file", "waves.sucl"]}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path("out"), help="the latest failure below it opens")
    parser.add_argument("--viewer", type=str.lower, choices=_VIEWERS, help="default: the first that is installed")


def main(args: argparse.Namespace) -> int:
    latest = max(args.folder.rglob("waves.gtkw"), key=lambda path: path.stat().st_mtime, default=None)
    if not latest:
        raise SetupError(f"{args.folder}: holds no failure with waves; `convdv debug FOLDER` makes them")
    wanted = [args.viewer] if args.viewer else list(_VIEWERS)
    if not (viewer := next(filter(shutil.which, wanted), None)):
        raise SetupError(f"cannot open {latest.with_suffix('.fst')}: {' or '.join(wanted)} must be on PATH")
    # Without a display, GTKWave ends with status 0.
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise SetupError(f"{viewer} needs a display, and DISPLAY is not set; {latest.parent} also has report.html")
    print(f"Opening {latest.parent} in {viewer}")
    if status := subprocess.run([viewer, *_VIEWERS[viewer]], cwd=latest.parent, check=False).returncode:
        raise SetupError(f"{viewer} ended with status {status}")
    return 0
