"""The generated register files are those that the SystemRDL file gives."""

import subprocess
import sys

from commands import CHECKOUT, TIME_LIMIT


def test_register_files_are_current(tmp_path):
    subprocess.run(
        [sys.executable, CHECKOUT / "scripts/generate_registers.py", tmp_path], check=True, timeout=TIME_LIMIT
    )
    names = [path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file()]
    assert len(names) == 4
    stale = [str(name) for name in names if (tmp_path / name).read_text() != (CHECKOUT / name).read_text()]
    assert not stale, "run `make registers`"
