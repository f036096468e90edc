"""What a hang's report says of the device's inside, on a line buffer that never gives its results."""

import html
import shutil

import pytest

from commands import CHECKOUT, convdv
from convdv_golden import make_job, save_job

HOOKS = """
    def debug_hooks(self):
        from convdv import DebugHooks

        class Hooks(DebugHooks):
            states = {"input": ["rst", "renamed"]}
            queues = {"<setting>": "relu", "output": "m_axis_tvalid"}

        return Hooks()

    def estimate("""


@pytest.mark.slow
def test_a_hang_shows_the_states_and_the_queues_that_hold_data(tmp_path):
    adapter = shutil.copytree(CHECKOUT / "examples/line_buffer", tmp_path / "block") / "device.py"
    starved = adapter.read_text().replace("in images:", "in images[:0]:")
    adapter.write_text(starved.replace("\n    def estimate(", HOOKS))
    save_job(
        tmp_path / "a.toml", make_job(op="conv_fprop", n=1, c=1, k=1, size=[3, 3], filter=3, dtype="int8", relu=True)
    )
    failed = convdv("run", "a.toml", "--device", adapter, "--shrink-seconds=0", "--out=out", cwd=tmp_path)
    assert failed.status == 1, failed
    page = (tmp_path / "out/failures/a/report.html").read_text()
    for line in ("input: rst = 0, renamed = not in the waves", "<setting>: 1", "empty: output"):
        assert line in failed.out
        assert html.escape(line) in page
