"""From a failure to its cause and its line, with no probes and no sound copy."""

import json
import re
import shutil
import subprocess

import pytest

from commands import CHECKOUT, contents, convdv
from convdv_golden import make_job, read_job, save_job
from small_device import EXAMPLE, write_adapter


def planted(folder, example, file, right, wrong):
    shutil.copytree(CHECKOUT / "examples" / example, folder / "block")
    source = folder / "block" / file
    assert source.read_text().count(right) == 1
    line = source.read_text().partition(right)[0].count("\n") + 1
    source.write_text(source.read_text().replace(right, wrong))
    return f"block/{file}:{line}"


def sim(folder, *flags):
    return convdv("sim", "conv_fprop", "--device=block/device.py", "--count=8", "--out=out", *flags, cwd=folder)


def findings(folder, outcome):
    return json.loads((folder / outcome.line("report")).with_name("findings.json").read_text())


@pytest.mark.slow
def test_a_narrow_sum_gets_its_cause_its_line_and_a_patch(tmp_path):
    place = planted(tmp_path, "line_buffer", "line_buffer_conv.v", "signed [31:0] sum", "signed [15:0] sum")
    source = tmp_path / "block/line_buffer_conv.v"
    not_inlined = "  function next(input a); /*verilator no_inline_task*/ next = !a; endfunction\nendmodule"
    sound = (
        (EXAMPLE / source.name)
        .read_text()
        .replace("endmodule", not_inlined)
        .replace("!s_axis_tuser", "next(s_axis_tuser)")
    )
    source.write_text(sound.replace("signed [31:0] sum", "signed [15:0] sum"))
    before = contents(tmp_path / "block")
    outcome = sim(tmp_path)
    assert outcome.status == 1
    assert outcome.line("cause").startswith("the sum wraps at 16 bits")
    assert outcome.line("suspect") == f"{place}  reg signed [15:0] sum;"
    assert outcome.line("fix") == "reg signed [31:0] sum;"
    assert before.items() <= contents(tmp_path / "block").items()

    found = findings(tmp_path, outcome)
    assert [cause["kind"] for cause in found["causes"]] == ["overflow"]
    (suspect,) = found["suspects"]
    assert f"{suspect['file']}:{suspect['line']}" == place
    folder = (tmp_path / outcome.line("report")).parent
    assert re.search(r"<mark> *\d+    reg signed \[15:0\] sum;</mark>", (folder / "report.html").read_text())
    assert re.match(r"divider_add suspect\nvariable_add \S+\.sum\n", (folder / "waves.sucl").read_text())

    subprocess.run(["patch", "-p0"], input=suspect["fix"], text=True, cwd=tmp_path, check=True, timeout=60)
    assert source.read_text() == sound


@pytest.mark.slow
def test_a_fault_of_the_adapter_gets_a_cause_and_no_fix(tmp_path):
    run = """\
    async def run(self, job, inputs, pauses):
        return await super().run(job, {**inputs, "w": inputs["w"][..., ::-1, ::-1]}, pauses)
"""
    write_adapter(tmp_path, run)
    flags = ("--device=mine.py", f"--rtl={EXAMPLE}", "--count=1", "--repair-seconds=0")
    outcome = convdv("sim", "conv_fprop", *flags, cwd=tmp_path)
    assert outcome.line("cause") == "the filter is flipped both ways"
    assert findings(tmp_path, outcome)["suspects"] == []


@pytest.mark.slow
def test_an_earlier_job_that_a_failure_needs_is_minimised_and_named_as_the_cause(tmp_path):
    planted(tmp_path, "line_buffer", "line_buffer_conv.v", "      full_rows <= 0;\n", "")
    source = tmp_path / "block/line_buffer_conv.v"
    source.write_text(source.read_text().replace("reg [1:0] full_rows;", "reg [1:0] full_rows = 0;"))
    for name in "ab":
        job = make_job(op="conv_fprop", n=1, c=3, k=1, size=[9, 11], filter=3, dtype="int8")
        save_job(tmp_path / f"{name}.toml", job)
    flags = ("--device=block/device.py", "--repair-seconds=0", "--out=out")
    outcome = convdv("run", "a.toml", "b.toml", *flags, cwd=tmp_path)
    assert outcome.status == 1
    assert "stale" in [cause["kind"] for cause in findings(tmp_path, outcome)["causes"]]
    earlier, _ = read_job(tmp_path / "out/failures/b/before-min/1.toml")
    assert (earlier.c, earlier.size) == (1, (3, 3))


@pytest.mark.nightly
def test_an_edit_that_mends_one_of_two_bugs_is_no_fix(tmp_path):
    planted(tmp_path, "pointwise", "pointwise.sv", "c < Channels", "c < Channels - 1")
    source = tmp_path / "block/pointwise.sv"
    source.write_text(source.read_text().replace("sum < 0 ? 0 : sum", "sum < 0 ? 77 : sum"))
    outcome = sim(tmp_path)
    assert outcome.line("note").startswith("no repair was confirmed")
    assert not any("fix" in suspect for suspect in findings(tmp_path, outcome)["suspects"])
    assert not list(tmp_path.rglob("fix.patch"))


@pytest.mark.nightly
def test_a_missing_reset_is_put_back(tmp_path):
    planted(tmp_path, "layer_engine", "fifo.sv", "      level <= 0;\n", "")
    outcome = sim(tmp_path, "--seed=3")
    assert "power_up" in [cause["kind"] for cause in findings(tmp_path, outcome)["causes"]]
    assert outcome.line("fix") == "tail <= 0; level <= 0;"


@pytest.mark.slow
def test_a_hang_names_the_stuck_handshakes_and_a_revision_the_first_difference(tmp_path):
    right, wrong = "sum_ready = !result_valid || result_ready", "sum_ready = result_valid || !result_ready"
    place = planted(tmp_path, "layer_engine", "requantiser.sv", right, wrong)
    source = tmp_path / "block/requantiser.sv"
    broken = source.read_text()
    source.write_text(broken.replace(wrong, right))
    for command in ("init -q", "add block", "-c user.name=a -c user.email=a@example.com commit -qm sound"):
        subprocess.run(["git", *command.split()], cwd=tmp_path, check=True, timeout=60)
    source.write_text(broken)
    assert sim(tmp_path, "--no-debug", "--count=1").status == 1

    debug = ("debug", "out/failures/job-1", "--device=block/device.py", "--shrink-seconds=0")
    outcome = convdv(*debug, "--against=HEAD", cwd=tmp_path)
    assert re.search(
        r"taken: u_requantiser\.sum_valid / sum_ready; u_mac\.tap_valid / tap_ready$", outcome.line("stage")
    )
    assert outcome.line("against") == "on HEAD the job passes"
    assert re.search(rf"u_requantiser\.sum_ready is 0x0, and was 0x1  {place}", outcome.line("differs"))

    refused = convdv(*debug, "--against=no-such-revision", cwd=tmp_path)
    assert (refused.status, "--against: 'no-such-revision' is no folder" in refused.err) == (2, True)
    shutil.copytree(tmp_path / "block", tmp_path / "untracked")
    refused = convdv(*debug, "--rtl=untracked", "--against=HEAD", cwd=tmp_path)
    assert (refused.status, "'HEAD' does not have the RTL's folder, untracked" in refused.err) == (2, True)
