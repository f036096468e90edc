"""The regression of the workflow that `convdv init` writes, run as GitHub would run it."""

import os
import re
import shutil
import subprocess

import pytest
import yaml
from junitparser import JUnitXml

from commands import CHECKOUT, CONVDV, TIME_LIMIT, convdv

FOLDER = "it's ${{ dv }}"
PLAN = """version = 1
feature = [{ name = "All", tests = ["*"] }]
suite.smoke.runs = [{ tests = ["conv_fprop"], configs = ["default"], jobs = 2 }]
"""


def run_regression(repository):
    """Return the regression's status, and the paths that the workflow keeps whatever that is."""
    workflow = yaml.safe_load((repository / ".github/workflows/convdv-line_buffer_conv.yml").read_text())
    steps = workflow["jobs"]["regress"]["steps"]
    (command,) = (step["run"] for step in steps if step.get("name") == "Run the regression")
    variables = {"SUITE": "smoke", "SEED": "1", "PATH": f"{CONVDV.parent}:{os.environ['PATH']}"}
    script = f"{command.strip()} --no-debug --workers=1"
    done = subprocess.run(["bash", "-ec", script], cwd=repository, env=os.environ | variables, timeout=TIME_LIMIT)
    uploads = [step for step in steps if "upload-artifact" in step.get("uses", "") and step["if"] == "always()"]
    return done.returncode, [repository / step["with"]["path"].splitlines()[0] for step in uploads]


@pytest.mark.slow
def test_it_passes_and_fails_in_another_checkout_and_keeps_the_evidence(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    subprocess.run(["git", "init", "-q", first], check=True)
    (first / "rtl").mkdir()
    shutil.copy(CHECKOUT / "examples/line_buffer/line_buffer_conv.v", first / "rtl")
    outcome = convdv("init", "--top=line_buffer_conv", "line_buffer_conv.v", f"--out=../{FOLDER}", cwd=first / "rtl")
    assert (outcome.status, "lies outside" in outcome.out) == (0, False)
    adapter = first / FOLDER / "device.py"
    run = re.search(r"    async def run.*?(?=```)", (CHECKOUT / "docs/tutorial.md").read_text(), re.S)[0]
    adapter.write_text(adapter.read_text().partition("    async def run")[0] + '    plan = "plan.toml"\n\n' + run)
    adapter.with_name("plan.toml").write_text(PLAN)
    first.rename(second)

    status, (reports, junit) = run_regression(second)
    assert (status, (reports / "report.html").exists(), JUnitXml.fromfile(str(junit)).failures) == (0, True, 0)

    source = second / "rtl/line_buffer_conv.v"
    source.write_text(source.read_text().replace("signed [31:0] sum", "signed [7:0] sum"))
    status, (reports, junit) = run_regression(second)
    assert (status, (reports / "report.html").exists()) == (1, True)
    assert JUnitXml.fromfile(str(junit)).failures > 0
    replay = ("run", next(reports.glob("failures/**/job.toml")), "--device", f"{FOLDER}/device.py", "--no-debug")
    assert convdv(*replay, cwd=second).status == 1


def test_it_can_be_left_out(tmp_path):
    (tmp_path / "a.v").write_text("module a(input clk); endmodule")
    assert convdv("init", "--top=a", "a.v", "--no-workflow", cwd=tmp_path).status == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.v", "device.py"]


def test_a_command_that_has_parsed_a_design_ends_in_silence(tmp_path):
    (tmp_path / "a.v").write_text("module a(input clk, input rst, input d, output q); assign q = d; endmodule")
    outcome = convdv("init", "--top=a", "a.v", "--no-workflow", cwd=tmp_path, fresh=True)
    assert (outcome.status, outcome.err) == (0, "")
