"""`convdv mutate`, with its results in this checkout's out/mutate unless --out says otherwise."""

import sys
from pathlib import Path

from convdv.cli import main

if __name__ == "__main__":
    sys.exit(main(["mutate", f"--out={Path(__file__).resolve().parent.parent / 'out/mutate'}", *sys.argv[1:]]))
