"""Choosing between PATH and the cache, with a stand-in for the download."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from convdv.core.errors import SetupError
from convdv.tools import toolchain


@pytest.fixture
def installs(tmp_path, monkeypatch):
    """Empties the cache and PATH, and lists the prefixes installed into."""
    prefixes = []

    def install(package, prefix):
        time.sleep(0.05)
        prefixes.append(prefix)

    monkeypatch.setenv("CONVDV_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(toolchain, "_install", install)
    return prefixes


@pytest.mark.parametrize(("version", "suits"), [("5.006", False), ("5.052", True), ("6.002", True), ("?", False)])
def test_path_is_preferred_when_new_enough(tmp_path, installs, version, suits):
    program = tmp_path / "verilator"
    program.write_text(f"#!/bin/sh\necho 'Verilator {version}'\n")
    program.chmod(0o755)
    assert (toolchain.verilator().path == program) == suits
    assert len(installs) == (not suits)


def test_callers_share_one_install(installs):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: toolchain.verilator(), range(2))
    assert first == second
    assert installs == [first.path.parent.parent]
    assert first.environment["PATH"].startswith(str(first.path.parent))


def test_a_failed_install_is_reported_and_redone(installs, monkeypatch):
    def break_off(package, prefix):
        (prefix / "half").mkdir(parents=True)
        raise RuntimeError("connection lost")

    with monkeypatch.context() as patch:
        patch.setattr(toolchain, "_install", break_off)
        with pytest.raises(SetupError, match=r"yosys .* connection lost"):
            toolchain.yosys()
    toolchain.yosys()
    assert not (installs[0] / "half").exists()


def test_a_cache_that_make_cannot_use_is_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("CONVDV_CACHE", str(tmp_path / "a b"))
    with pytest.raises(SetupError, match="CONVDV_CACHE"):
        toolchain.cache_folder()


def test_a_mirror_is_used_and_a_failed_download_names_the_ways_out(tmp_path, monkeypatch):
    mirror = tmp_path / "mirror"
    (mirror / "noarch").mkdir(parents=True)
    (mirror / "noarch/repodata.json").write_text('{"packages": {}}')
    monkeypatch.setenv("CONVDV_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("CONVDV_CONDA_CHANNEL", str(mirror))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SetupError, match=f"from {mirror}: .*No candidates") as raised:
        toolchain.yosys()
    assert all(way in str(raised.value) for way in ("PATH", "CONVDV_CONDA_CHANNEL", "HTTPS_PROXY", "CONVDV_CACHE"))


def test_a_password_in_the_channel_is_not_printed(installs, monkeypatch, caplog):
    monkeypatch.setenv("CONVDV_CONDA_CHANNEL", "https://me:secret@mirror.invalid/t/secret/forge")
    with caplog.at_level("INFO", "convdv"):
        toolchain.yosys()
    assert "from https://***@mirror.invalid/t/***/forge into" in caplog.text
