"""What `make sim` hands to convdv, seen by a stand-in that prints its arguments."""

import os
import shutil
import subprocess

import pytest

from commands import CHECKOUT


@pytest.fixture
def make(tmp_path):
    for name in ("Makefile", "pyproject.toml", "requirements.txt"):
        shutil.copy(CHECKOUT / name, tmp_path)
    convdv = tmp_path / ".venv/bin/convdv"
    convdv.parent.mkdir(parents=True)
    convdv.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    convdv.chmod(0o755)
    (tmp_path / ".venv/.installed").touch()

    def run(*arguments, **ambient):
        environment = {"PATH": os.environ["PATH"], **ambient}
        return subprocess.check_output(["make", *arguments], cwd=tmp_path, env=environment, text=True).splitlines()

    return run


def test_variables_become_flags(make):
    variables = "TEST=t SEED=0 COUNT=2 WAVES=1 COV=1 CONFIG=tiny MEMORY=python RTL=r OUT=o"
    flags = "t --seed=0 --count=2 --waves --cov --config=tiny --memory=python --rtl=r --out=o"
    assert make("sim", *variables.split()) == ["sim", *flags.split()]
    assert make("sim", "TEST=t", "WAVES=0", "COV=", "SEED=") == ["sim", "t"]


def test_a_point_becomes_flags(make):
    variables = ("PARAM=Rows=4 Mask=8'hff", "LATENCY=9", "BANDWIDTH=2", "IN_FLIGHT=3", "WORKERS=all")
    flags = ["--param=Rows=4", "--param=Mask=8'hff", "--latency=9", "--bandwidth=2", "--in-flight=3", "--workers=all"]
    assert make("sim", *variables)[1:] == make("regress", *variables)[1:] == flags


def test_a_regression_takes_variables_too(make):
    variables = "SUITE=nightly SEED=2 RESUME=1 CLOSE=1 WORKERS=3 SCHEDULER=s PLAN=p RTL=r OUT=o"
    flags = "--suite=nightly --seed=2 --resume --close --workers=3 --scheduler=s --plan=p --rtl=r --out=o"
    assert make("regress", *variables.split()) == ["regress", *flags.split()]
    assert make("regress", SUITE="nightly") == ["regress"]


def test_a_model_takes_variables_too(make, tmp_path):
    (tmp_path / ".venv/.installed-models").touch()
    variables = "MODEL=m.onnx INPUT=x.npy EXPECT=y.npz SEED=2 ON=golden STALLS=0 EMIT=e CONFIG=tiny OUT=o"
    flags = "m.onnx --input=x.npy --expect=y.npz --seed=2 --on=golden --stalls=0 --emit=e --config=tiny --out=o"
    assert make("model", *variables.split()) == ["model", *flags.split()]


def test_proofs_take_variables_too(make, tmp_path):
    assert "prove" in make("-n", "prove")[0].split()[1:]
    (tmp_path / ".venv/.installed-prove").touch()
    assert make("prove", "ONLY=fifo_*", "QUICK=1", "RTL=r") == ["prove", "--only=fifo_*", "--quick", "--rtl=r"]


def test_only_a_model_installs_the_readers(make):
    assert "models" in make("-n", "model", "MODEL=m.onnx")[0].split()
    assert "make_venv" not in "".join(make("-n", "sim", "TEST=t"))


def test_values_stay_text(make, tmp_path):
    text = """it's "a", b; $HOME `echo c` $(shell touch expanded) * #d"""
    assert make("sim", f"TEST={text}", f"OUT={text}") == ["sim", text, f"--out={text}"]
    assert not (tmp_path / "expanded").exists()


def test_the_environment_sets_nothing(make):
    assert make("sim", "TEST=t", CONFIG="/etc/other", WAVES="1", TEST="other") == ["sim", "t"]


def test_help_is_the_default(make):
    assert {"setup", "sim", "test", "lint", "list", "help", "clean"} <= {line.split()[1] for line in make()}
