"""`convdv waves` and `convdv debug`, where they simulate nothing."""

import os

from commands import convdv


def test_waves_opens_the_latest_failure(tmp_path):
    for age, name in enumerate(("old", "new")):
        (tmp_path / "out" / name).mkdir(parents=True)
        (tmp_path / "out" / name / "waves.gtkw").touch()
        os.utime(tmp_path / "out" / name / "waves.gtkw", (age, age))
    environment = os.environ | {"PATH": str(tmp_path), "DISPLAY": ":0", "WAYLAND_DISPLAY": ""}
    missing = convdv("waves", cwd=tmp_path, env=environment)
    assert (missing.status, "gtkwave or surfer must be on PATH" in missing.err) == (2, True)

    (tmp_path / "gtkwave").write_text('#!/bin/sh\necho "$PWD" "$@"')
    (tmp_path / "gtkwave").chmod(0o755)
    assert convdv("waves", cwd=tmp_path, env=environment).out.endswith("out/new waves.fst waves.gtkw\n")
    headless = convdv("waves", cwd=tmp_path, env=environment | {"DISPLAY": ""})
    assert (headless.status, "gtkwave needs a display" in headless.err) == (2, True)


def test_debug_names_a_folder_that_is_no_failure(tmp_path):
    outcome = convdv("debug", tmp_path)
    assert (outcome.status, "is no failure folder" in outcome.err) == (2, True)
