"""The workflow that `convdv init` writes: where it goes, what it installs, and that users' text stays text."""

import json
import os
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from convdv.core.errors import SetupError
from convdv.design.description import Design
from convdv.flows.init import install_source, write_workflow

WORKFLOW = ".github/workflows/convdv-top.yml"
COMMIT = "0123456789abcdef0123456789abcdef01234567"


@pytest.fixture
def repository(tmp_path, monkeypatch):
    (tmp_path / "chip/.git").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "chip"


@pytest.fixture(autouse=True)
def installed_from(monkeypatch):
    """Return a function that sets what pip recorded as convdv's origin. At first that is nothing."""
    record = {}
    distribution = SimpleNamespace(read_text=lambda name: json.dumps(record) if record else None)
    monkeypatch.setattr(install_source, "distribution", lambda name: distribution)
    return record.update


def write(adapter, source="top.v", top="top"):
    design = Design(top, (adapter.parent / source,), (), {}, (), has_harness=False)
    return "\n".join(write_workflow(adapter, design, ()))


def steps(file):
    return {step.get("name"): step for step in yaml.safe_load(file.read_text())["jobs"]["regress"]["steps"]}


def run_step(step, program, **variables):
    """Run a step in bash, with a `program` that only prints its arguments."""
    script = f"{program}() {{ printf '%s\\0' \"$@\"; }}\n{step['run']}"
    done = subprocess.run(["bash", "-ec", script], env=os.environ | variables, capture_output=True, check=False)
    return done.returncode, os.fsdecode(done.stdout).split("\0")[:-1]


@pytest.mark.parametrize(
    "folder",
    [
        "dv",
        "my dv",
        "-x",
        'it\'s "$(false)" `false`',
        "${{ github.sha }}",
        "$${{{{",
        "a: b #c",
        "a\nb\u2028${{",
        "é\udcff",
    ],
    ids=ascii,
)
def test_a_folders_name_stays_text(repository, installed_from, folder):
    installed_from(url=(repository / folder / "convdv").as_uri(), dir_info={})
    write(repository / folder / "device.py")
    found = steps(repository / WORKFLOW)
    assert not any("${{" in step.get("run", "") for step in found.values())
    _, words = run_step(found["Run the regression"], "convdv", SUITE="smoke", SEED="1")
    assert words[:4] == ["regress", "--device", f"./{folder}/device.py", "--suite"]
    assert run_step(found["Install convdv"], "python") == (0, ["-m", "pip", "install", f"./{folder}/convdv"])


def test_a_modules_name_cannot_leave_the_folder_or_the_string(repository):
    write(repository / "device.py", top="../a'${{b")
    (file,) = (repository / ".github/workflows").iterdir()
    assert (file.name, yaml.safe_load(file.read_text())["name"]) == ("convdv-___a____b.yml", "convdv-___a____b")


@pytest.mark.parametrize(("source", "needs_ghdl"), [("top.v", False), ("top.vhd", True)])
def test_only_vhdl_gets_ghdl(repository, source, needs_ghdl):
    write(repository / "device.py", source)
    assert ("Install GHDL" in steps(repository / WORKFLOW)) == needs_ghdl


def test_a_users_file_stays(repository):
    (repository / WORKFLOW).parent.mkdir(parents=True)
    (repository / WORKFLOW).write_text("mine")
    assert "exists already" in write(repository / "device.py")
    assert (repository / WORKFLOW).read_text() == "mine"


def test_a_file_in_the_folders_place_is_named(repository):
    (repository / ".github").write_text("mine")
    with pytest.raises(SetupError, match="the adapter is written, but chip/"):
        write(repository / "device.py")


def test_without_a_repository_the_root_is_the_current_folder_or_else_the_adapters(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    assert "no git repository" in write(Path("dv/device.py"))
    assert "--device ./dv/device.py " in Path(WORKFLOW).read_text()
    write(tmp_path / "there/device.py")
    assert "--device ./device.py " in (tmp_path / "there" / WORKFLOW).read_text()


def test_a_source_outside_the_repository_is_named(repository):
    assert "lies outside" not in write(repository / "dv/device.py", "../top.v", top="inner")
    assert f"{repository.parent / 'top.v'} lies outside" in write(repository / "device.py", "../top.v")


def test_an_unknown_origin_is_asked_for_and_never_guessed(repository):
    assert "CONVDV_SOURCE" in write(repository / "device.py")
    step = steps(repository / WORKFLOW)["Install convdv"]
    status, words = run_step(step, "python", CONVDV_SOURCE="")
    assert (status != 0, words) == (True, [])
    assert run_step(step, "python", CONVDV_SOURCE="a b") == (0, ["-m", "pip", "install", "a b"])


@pytest.mark.parametrize(
    ("url", "address"),
    [
        ("https://me:token@example.org/a/convdv.git", "https://example.org/a/convdv.git"),
        ("ssh://git@example.org:22/a/convdv.git", "https://example.org/a/convdv.git"),
        ("git@example.org:a/convdv.git", "https://example.org/a/convdv.git"),
        ("file:///srv/convdv", None),
        ("/srv/convdv", None),
    ],
)
def test_a_git_install_and_a_checkout_give_their_commit_without_a_password(repository, installed_from, url, address):
    def git(*arguments):
        return subprocess.check_output(["git", "-C", checkout, *arguments], text=True).strip()

    checkout = repository.with_name("the checkout")
    checkout.mkdir()
    git("init", "-q")
    git("-c", "user.name=a", "-c", "user.email=a@example.org", "commit", "-q", "--allow-empty", "-m", "a")
    git("remote", "add", "origin", url)
    installed_from(url=checkout.as_uri())
    assert install_source.install_source(repository) == (address and f"git+{address}@{git('rev-parse', 'HEAD')}")
    installed_from(url=url, vcs_info={"vcs": "git", "commit_id": COMMIT})
    assert install_source.install_source(repository) == (address and f"git+{address}@{COMMIT}")


def test_a_wheel_gives_its_url_unless_only_this_machine_has_it(repository, installed_from):
    installed_from(url="https://example.org/convdv.whl?token=secret")
    assert install_source.install_source(repository) == "https://example.org/convdv.whl"
    installed_from(url=repository.with_name("convdv.whl").as_uri())
    assert install_source.install_source(repository) is None
