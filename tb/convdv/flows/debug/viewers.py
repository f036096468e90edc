"""Opens a failure's waves in GTKWave or Surfer."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from convdv.core.errors import SetupError
from convdv.run.console import Console

WAVES_FILE = "waves.fst"
GTKWAVE_FILE = "waves.gtkw"
SURFER_FILE = "waves.sucl"
VIEWERS = {"gtkwave": [WAVES_FILE, GTKWAVE_FILE], "surfer": [WAVES_FILE, "--command-file", SURFER_FILE]}
"""The arguments of each program, in the order of preference."""


def open_latest_waves(folder: Path, viewer: str | None, console: Console) -> None:
    """Show the latest failure below a folder, until the user closes the viewer. With None, any viewer will do."""
    views = list(folder.rglob(GTKWAVE_FILE))
    if not views:
        raise SetupError(f"{folder}: holds no failure with waves; `convdv debug FOLDER` makes them")
    failure_folder = max(views, key=lambda view: view.stat().st_mtime).parent

    wanted = [viewer] if viewer else list(VIEWERS)
    program = next(filter(shutil.which, wanted), None)
    if not program:
        raise SetupError(f"cannot open {failure_folder / WAVES_FILE}: {' or '.join(wanted)} must be on PATH")
    # Without a display, GTKWave ends with status 0.
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise SetupError(f"{program} needs a display, and DISPLAY is not set; {failure_folder} also has report.html")

    console.say(f"Opening {failure_folder} in {program}")
    # The viewer is the user's own session, so it keeps the terminal and has no time limit.
    status = subprocess.run([program, *VIEWERS[program]], cwd=failure_folder, check=False).returncode
    if status:
        raise SetupError(f"{program} ended with status {status}")
