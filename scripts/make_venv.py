"""Makes .venv and installs the project there, at the versions in requirements.txt. The Makefile calls this.

Usage: make_venv.py STAMP [EXTRA], from the top of the checkout. STAMP is touched once everything is installed.
Any Python 3 must be able to parse this file, to be told that it is too old.
"""

import fcntl
import subprocess
import sys
from pathlib import Path

VENV = Path(".venv")
PINS = (Path("pyproject.toml"), Path("requirements.txt"))
# What the message says of each extra.
EXTRAS = {
    "": "",
    "dev": " and its development tools",
    "models": " and its readers of models",
    "prove": " and its solver",
}


def fail(message: str) -> None:
    """Print the message, and exit."""
    print("make setup: " + message, file=sys.stderr)
    sys.exit(2)


def run(purpose: str, *command: str) -> None:
    """Run a command quietly. If it fails, exit with its last lines."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode:
        fail("cannot " + purpose + ":\n" + "\n".join(done.stdout.splitlines()[-20:]))


def is_current(stamp: Path) -> bool:
    """Return whether the pins are no newer than the last installation."""
    return stamp.exists() and all(pin.stat().st_mtime_ns <= stamp.stat().st_mtime_ns for pin in PINS)


def install(stamp: Path, extra: str) -> None:
    """Install the project with one of the `EXTRAS`, and touch the stamps of all that this installs."""
    python = str(VENV / "bin/python")
    project = ".[" + extra + "]" if extra else "."
    print("Installing convdv" + EXTRAS[extra] + " into .venv", file=sys.stderr)
    if not (VENV / "bin/pip").exists():
        run("make .venv", sys.executable, "-m", "venv", str(VENV))
    # As constraints, the pins of development tools cost nothing to those who only simulate.
    run("install the dependencies", python, "-m", "pip", "install", "-q", "-c", "requirements.txt", "-e", project)
    # pip compiled the dependencies. Under PYTHONDONTWRITEBYTECODE nothing would ever compile the project.
    subprocess.run([python, "-m", "compileall", "-qq", "golden", "tb"], check=False)
    (VENV / ".installed").touch()
    if extra == "dev":  # which includes the readers and the solver
        (VENV / ".installed-models").touch()
        (VENV / ".installed-prove").touch()
    stamp.touch()


def main(stamp: str, extra: str = "") -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        found = sys.executable + " is " + sys.version.split()[0]
        fail("Python 3.11 or newer is needed, and " + found + "; name another with `make PYTHON=python3.11 ...`")
    VENV.mkdir(exist_ok=True)
    with (VENV / ".install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not is_current(Path(stamp)):  # another make may have done it while this one waited
            install(Path(stamp), extra)


if __name__ == "__main__":
    main(*sys.argv[1:])
