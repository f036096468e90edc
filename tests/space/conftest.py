import shutil

import pytest

from commands import CHECKOUT, convdv


@pytest.fixture
def mine(tmp_path):
    """Writes an adapter on the line buffer, whose one parameter is MaxWidth, with more lines in its class."""
    shutil.copy(CHECKOUT / "examples/line_buffer/line_buffer_conv.v", tmp_path)

    def write(more=""):
        text = (CHECKOUT / "examples/line_buffer/device.py").read_text()
        (tmp_path / "mine.py").write_text(text.replace("    rst = ResetPin", f"{more}\n    rst = ResetPin"))
        return tmp_path / "mine.py"

    write()
    return write


@pytest.fixture
def run(mine, tmp_path):
    return lambda *arguments: convdv(*arguments, "--device=mine.py", "--no-debug", cwd=tmp_path)
