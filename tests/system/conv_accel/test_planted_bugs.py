"""Each planted bug is caught, replayed, minimised and placed in its stage. All share the builds of one copy."""

import json
import math
import re
import shutil

import pytest
import pywellen
from junitparser import JUnitXml

from commands import convdv, entries
from convdv.core.timing import BusTiming
from convdv.files.replay import read_replay
from convdv.flows.debug.fst_names import gtkwave_names
from convdv_golden import make_job, read_job, save_job
from planted import BUGS, CONTROL_BUGS, switched_on

pytestmark = pytest.mark.slow

IN_CI = ("sign_extension", "hang")
# Minimising these takes a new simulator for each try, so CI only checks that they are caught.
SLOW_TO_MINIMISE = ("stray_write", "stale_bias_channel")
CAUGHT_BY_A_TEST = [
    pytest.param(name, marks=() if name in IN_CI else pytest.mark.nightly) for name, bug in BUGS.items() if bug.test
]


def test_the_copy_passes_with_no_bug_switched_on(planted_rtl, tmp_path):
    flags = ("--config=tiny", "--rtl", planted_rtl, "--count=20", "--out", tmp_path)
    assert convdv("sim", "conv_fprop", *flags, env=switched_on(None)).status == 0


@pytest.mark.parametrize("name", CAUGHT_BY_A_TEST)
def test_a_planted_bug_is_caught_replayed_shrunk_placed_and_shown(name, planted_rtl, tmp_path):
    bug = BUGS[name]
    environment = switched_on(name, optimised=name not in IN_CI)
    flags = ("--config=tiny", "--rtl", planted_rtl, "--count=200", "--shrink-seconds=300", "--out", tmp_path / "out")
    failed = convdv("sim", bug.test, *flags, env=environment)
    print(failed.out)
    assert failed.status == 1
    failures = [entry for entry in entries(tmp_path / "out") if entry["status"] == "failed"]
    assert re.search(bug.says, failures[0]["message"])
    assert JUnitXml.fromfile(str(tmp_path / "out/results.xml")).failures == len(failures)

    folder = tmp_path / "copied out of CI"
    shutil.move(tmp_path / "out/failures" / failures[0]["job"], folder)
    command, _, *flags = failed.replay_arguments
    flags.remove("--waves")
    replayed = convdv(command, folder / "job.toml", *flags, "--no-debug", "--out", tmp_path / "again", env=environment)
    assert replayed.status == 1
    # With fewer jobs before it, stale state may be other state. The run and the folder then say what the replay gives.
    foretold = (folder / "job.toml").read_text().splitlines()[0].removeprefix("# ")
    assert foretold in failed.out
    assert foretold == failures[0]["message"] or bug.needs == "history"
    assert entries(tmp_path / "again")[0] == failures[0] | {"job": "job", "message": foretold}
    assert len(read_replay(folder / "job.toml").after) == (bug.needs == "history")

    smallest, _ = read_job(folder / "min.toml")
    replay = read_replay(folder / "min.toml")
    assert math.prod(smallest.result.shape) <= 64 or bug.needs == "tiles"
    # A queue fills behind stalls or behind a slow job, so some bugs need stalls only in some jobs.
    if replay.conditions.timing == BusTiming():
        assert bug.needs != "stalls"
    else:
        unstalled = without_timing(folder, tmp_path / "unstalled")
        assert convdv(command, unstalled, *flags, "--no-debug", "--out", tmp_path / "calm", env=environment).status == 0

    findings = json.loads((folder / "findings.json").read_text())
    assert findings.get("stage", "") == bug.stage
    check_waves(folder, findings)
    page = (folder / "report.html").read_text()
    assert f"Around cycle {findings['cycle']:,}" in page
    assert not re.search(r"https?:|src=|<link|<script", page)


@pytest.mark.parametrize("name", SLOW_TO_MINIMISE)
def test_a_planted_bug_in_the_datapath_is_caught(name, planted_rtl, tmp_path):
    flags = ("--config=tiny", "--rtl", planted_rtl, "--count=200", "--no-debug", "--out", tmp_path)
    assert convdv("sim", BUGS[name].test, *flags, env=switched_on(name)).status == 1
    first_failure = next(entry for entry in entries(tmp_path) if entry["status"] == "failed")
    assert re.search(BUGS[name].says, first_failure["message"])


@pytest.mark.parametrize("name", CONTROL_BUGS)
def test_a_planted_bug_in_the_control_is_caught(name, planted_rtl, tmp_path):
    flags = ("--config=tiny", "--rtl", planted_rtl, "--no-debug", "--out", tmp_path)
    failed = convdv("sim", CONTROL_BUGS[name].test, *flags, env=switched_on(name))
    assert failed.status == 1
    assert re.search(CONTROL_BUGS[name].says, failed.out), failed.out


def without_timing(folder, copy):
    """Return the smallest job in a copy of a failure folder, in which it has the default timing."""
    shutil.copytree(folder, copy)
    replay = copy / "min.replay.json"
    replay.write_text(json.dumps(json.loads(replay.read_text()) | {"timing": BusTiming().to_dict()}))
    return copy / "min.toml"


def check_waves(folder, findings):
    """Check that both viewers' files show signals that the waves have, at the time of the finding."""
    waves = pywellen.Waveform(str(folder / "waves.fst"))
    signals = {variable.full_name: variable for variable in waves.all_vars()}
    gtkwave = (folder / "waves.gtkw").read_text()
    surfer = (folder / "waves.sucl").read_text()
    shown = re.findall(r"^variable_add (.*)$", surfer, re.MULTILINE)
    traced = re.findall(r"^\+\{.*\} (\S+)$", gtkwave, re.MULTILINE)
    known = gtkwave_names(folder / "waves.fst")
    assert traced == [known[name] for name in shown]
    assert len(shown) > 60
    assert set(shown) <= signals.keys()
    assert f" {findings['time_ps']} " in gtkwave
    assert f"cursor_set {findings['time_ps']}\n" in surfer
    assert signals["conv_accel_bench.u_harness.u_job.cycle"].signal.value_at(findings["time_ps"]) == findings["cycle"]
    if findings.get("value") is not None:
        assert shown[0] == findings["signal"]
        assert signals[findings["signal"]].signal.value_at(findings["time_ps"]) == findings["value"]


def test_a_hang_names_the_stuck_handshakes_when_debugged_later(planted_rtl, tmp_path):
    save_job(tmp_path / "a.toml", make_job(op="conv_fprop", n=1, c=1, k=1, size=[1, 1], filter=1, dtype="int8"))
    flags = ("--rtl", planted_rtl)
    folder = tmp_path / "out/failures/a"
    failed = convdv(
        "run",
        tmp_path / "a.toml",
        "--config=tiny",
        *flags,
        "--no-debug",
        "--out",
        tmp_path / "out",
        env=switched_on("hang"),
    )
    assert failed.status == 1
    assert sorted(path.name for path in folder.iterdir()) == [
        ".convdv-written",
        "job.npz",
        "job.replay.json",
        "job.toml",
    ]

    debugged = convdv("debug", folder, *flags, env=switched_on("hang"))
    assert debugged.status == 1
    assert re.match(r"store, .* never taken: \S+u_writer\.u_beats\.", debugged.line("stage"))
    for text in (debugged.out, (folder / "report.html").read_text()):
        assert "control: state_q = " in text
        assert "write beats: 1" in text
        assert "not in the waves" not in text
    mended = convdv("debug", folder, *flags, env=switched_on(None))
    assert (mended.status, mended.line("note")) == (0, "the job passes now")


@pytest.mark.nightly
def test_a_fault_at_the_end_of_a_million_cycles_gives_small_waves(planted_rtl, tmp_path):
    save_job(
        tmp_path / "long.toml", make_job(op="conv_fprop", n=1, c=3, k=4, size=[250, 250], filter=5, pad=2, dtype="int8")
    )
    flags = ("--config=tiny", "--rtl", planted_rtl, "--shrink-seconds=0", "--out", tmp_path)
    assert convdv("run", tmp_path / "long.toml", *flags, env=switched_on("very_long_job", optimised=True)).status == 1
    findings = json.loads((tmp_path / "failures/long/findings.json").read_text())
    assert findings["cycle"] > 1_000_000
    assert findings["stage"] == "epilogue"
    assert (tmp_path / "failures/long/waves.fst").stat().st_size < 20e6
    check_waves(tmp_path / "failures/long", findings)
