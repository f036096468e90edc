"""What goes into a build's key, and how the cache serves it. Nothing is compiled."""

import os
import pickle
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from convdv.core.errors import SetupError
from convdv.simulators.interface import BuildSpec
from convdv.simulators.verilator import build as builder
from convdv.simulators.verilator.build import build
from convdv.tools.cache import entry_for
from convdv.tools.toolchain import verilator
from system.simulators.designs import append, write_design


@pytest.fixture
def spec(tmp_path):
    return write_design(tmp_path / "with a space")


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """Gives builds an empty cache and no compiler, and lists the folders that they were compiled into."""
    folders = []

    def compile_nothing(folder, *_):
        folders.append(folder)
        (folder / "Vtop").touch(0o755)
        (folder / "outside.json").write_text("{}")

    monkeypatch.setattr(builder, "entry_for", lambda section, key: tmp_path / section / entry_for(section, key).name)
    monkeypatch.setattr(builder, "compile_into", compile_nothing)
    return folders


def test_a_copy_of_the_tree_hits_the_cache(spec, compiled, tmp_path):
    assert build(spec) == build(spec) == build(write_design(tmp_path / "copy"))
    assert len(compiled) == 1


def test_every_ingredient_changes_the_key(spec, compiled, monkeypatch):
    source = spec.sources[0]
    build(spec)
    changes = [
        {"top": "other"},
        {"sources": (Path(shutil.copy(source, source.with_name("renamed.sv"))),)},
        {"parameters": {"Value": 3}},
        {"flags": (*spec.flags, "-DMORE")},
        {"waves": True},
        {"coverage": True},
        {"main": None},
    ]
    for change in changes:
        build(replace(spec, **change))
    for file in (source, spec.main, source.parent / "headers/offset.svh"):
        append(file, "// edited\n")
        build(spec)
    monkeypatch.setattr(builder, "verilator", lambda: replace(verilator(), version="9.000"))
    build(spec)
    build(replace(spec, main=None))
    monkeypatch.setattr(builder, "version", lambda _: "9.0")
    build(replace(spec, main=None))
    assert len(set(compiled)) == 1 + len(changes) + 3 + 3


def test_the_least_recently_used_build_is_pruned(spec, compiled, monkeypatch):
    monkeypatch.setattr(builder, "KEPT_BUILDS", 2)
    oldest, unused = build(spec), build(replace(spec, waves=True))
    os.utime(oldest.parent, (1, 1))
    os.utime(unused.parent, (2, 2))
    build(spec)
    build(replace(spec, coverage=True))
    assert oldest.exists()
    assert not unused.parent.exists()


def test_a_missing_source_or_include_folder_is_named(spec):
    with pytest.raises(SetupError, match=r"absent\.sv"):
        build(replace(spec, sources=(Path("absent.sv"),)))
    with pytest.raises(SetupError, match="include folder absent"):
        build(replace(spec, flags=("-Iabsent",)))


def test_only_what_a_source_can_use_of_an_include_folder_changes_the_key(spec, compiled):
    folder = spec.main.parent / "headers"
    append(folder / "offset.svh", '`include "more/first.def"\n')
    (folder / "more").mkdir()
    (folder / "more/first.def").write_text('`include "second.txt"\n')
    (folder / "second.txt").touch()
    build(spec)
    (folder / "sim.log").write_text("a run's log")
    build(spec)
    assert len(compiled) == 1
    append(folder / "second.txt", "// edited\n")
    build(spec)
    assert len(compiled) == 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(b"\0"),
        lambda file: file.chmod(0o644),
        lambda file: file.with_name("outside.json").write_text("[]"),
    ],
    ids=["contents", "mode", "record"],
)
def test_a_damaged_build_is_compiled_again(spec, compiled, damage):
    executable = build(spec)
    damage(executable)
    build(spec)
    assert len(compiled) == 2


def test_a_read_only_cache_serves_what_it_has_and_says_what_to_do_about_the_rest(spec, compiled, tmp_path):
    executable = build(spec)
    code = f"""
import pickle, sys
from convdv.simulators.verilator import build as builder
usual = builder.entry_for
builder.entry_for = lambda section, key: builder.Path({str(tmp_path)!r}) / section / usual(section, key).name
for spec in pickle.load(sys.stdin.buffer):
    print(builder.build(spec))
"""
    # Permission bits bind root only once it has given up its capabilities.
    bound = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
    subprocess.run(["chmod", "-R", "a-w", tmp_path / "builds"], check=True)
    specs = pickle.dumps([spec, replace(spec, waves=True)])
    done = subprocess.run(
        [*bound, sys.executable, "-c", code], input=specs, capture_output=True, check=False, timeout=60
    )
    subprocess.run(["chmod", "-R", "u+w", tmp_path / "builds"], check=True)
    assert done.stdout.decode() == f"{executable}\n", done.stderr
    assert b"set CONVDV_CACHE to a folder that you can write" in done.stderr


def test_the_design_alone_is_compiled_at_the_chosen_level(spec, compiled, monkeypatch):
    monkeypatch.delenv("CONVDV_OPTIMISE", raising=False)
    usual = build(spec)
    monkeypatch.setenv("CONVDV_OPTIMISE", "2")
    assert build(spec) == usual

    monkeypatch.setenv("CONVDV_OPTIMISE", "0")
    assert build(spec) != usual
    assert {"OPT_FAST=-O0", "OPT_GLOBAL=-O2"} <= set(builder._optimisation(BuildSpec("top", ())))

    monkeypatch.setenv("CONVDV_OPTIMISE", "fast")
    with pytest.raises(SetupError, match="CONVDV_OPTIMISE is 'fast', but must be one of 0, 1, 2, 3, s"):
        build(spec)
