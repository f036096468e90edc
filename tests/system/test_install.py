"""convdv as users install it: from a wheel or from git, and run from another folder."""

import shutil
import subprocess
import sys
import tomllib
import zipfile

import pytest
import yaml

from commands import CHECKOUT
from conv_accel_dv.configs import CONFIGS
from convdv.design.file_lists import read_file_list

UV = (sys.executable, "-m", "uv")
VERSION = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
PACKAGES = {
    "golden/convdv_golden": "convdv_golden",
    "tb/convdv": "convdv",
    "tb/conv_accel_dv": "conv_accel_dv",
    "rtl": "convdv_rtl",
}


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def built_wheel(folder):
    run(*UV, "build", "--wheel", "--out-dir", folder, CHECKOUT, cwd=folder)
    return next(folder.glob("*.whl"))


def new_repository(folder):
    """Return a git repository with the checkout's files as they are now, committed or not."""
    repository = folder / "repository"
    for name in PACKAGES:
        shutil.copytree(CHECKOUT / name, repository / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(CHECKOUT / name, repository)
    git = ("git", "-c", "user.name=a", "-c", "user.email=a@example.org")
    for command in (["init"], ["add", "."], ["commit", "-m", "a"]):
        run(*git, *command, cwd=repository)
    return repository


def install(requirement, folder):
    """Install into a new environment, and return its folder of programs."""
    programs = folder / "new env/bin"
    run(*UV, "venv", "--python", sys.executable, programs.parent, cwd=folder)
    pins = ("--constraint", CHECKOUT / "requirements.txt")
    run(*UV, "pip", "install", "--python", programs / "python", *pins, requirement, cwd=folder)
    return programs


@pytest.mark.slow
def test_the_wheel_has_every_file_and_runs_from_an_empty_folder_with_a_space(tmp_path):
    wheel = built_wheel(tmp_path)
    wanted = {
        f"{package}/{file.relative_to(CHECKOUT / folder)}"
        for folder, package in PACKAGES.items()
        for file in (CHECKOUT / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    assert "convdv/software/c_driver/convdv.h" in wanted
    with zipfile.ZipFile(wheel) as archive:
        assert wanted - set(archive.namelist()) == set()

    programs, empty = install(wheel, tmp_path), tmp_path / "empty folder"
    empty.mkdir()
    assert run(programs / "convdv", "--version", cwd=empty) == f"convdv {VERSION}\n"
    said = run(programs / "convdv", "sim", "conv_fprop", "--config=tiny", "--count=5", cwd=empty)
    assert "PASS conv_fprop: 5 passed" in said
    find_rtl = "from convdv.config.sim_config import SimConfig; print(SimConfig().load_device().rtl)"
    assert run(programs / "python", "-c", find_rtl, cwd=empty).startswith(str(programs.parent))


@pytest.mark.nightly
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_runs_a_test_a_model_a_c_driver_and_a_users_device(tmp_path, origin):
    url = built_wheel(tmp_path).as_uri() if origin == "wheel" else f"git+{new_repository(tmp_path).as_uri()}"
    programs, work = install(f"convdv[models] @ {url}", tmp_path), tmp_path / "my work"
    for example in ("matrix_engine", "line_buffer", "vhdl_fir"):
        shutil.copytree(CHECKOUT / "examples" / example, work / example)
    shutil.copytree(CHECKOUT / "tb/conv_accel_dv/models", work / "models")

    def convdv(*arguments):
        return run(programs / "convdv", *arguments, cwd=work)

    def passes(test, flag):
        return f"PASS {test}" in convdv("sim", test, flag, "--count=3", "--no-debug")

    assert passes("conv_fprop", "--config=tiny")
    for model in ("small.onnx", "small.tflite"):
        assert "AGREES with" in convdv("model", f"models/{model}", "--config=tiny", "--no-debug")
    assert passes("matmul", "--device=matrix_engine/device.py")
    assert passes("conv_fprop", "--device=line_buffer/device.py")
    assert not shutil.which("ghdl") or passes("conv_fprop", "--device=vhdl_fir/device.py")
    convdv("init", "--top=line_buffer_conv", "line_buffer/line_buffer_conv.v", "--out=dv")
    assert (work / ".github/workflows/convdv-line_buffer_conv.yml").exists()


def test_the_changelog_starts_with_this_version():
    headings = [line for line in (CHECKOUT / "CHANGELOG.md").read_text().splitlines() if line.startswith("## ")]
    assert next(heading for heading in headings if heading != "## Unreleased") == f"## {VERSION}"


def test_the_fusesoc_core_matches_the_file_list():
    core = yaml.safe_load((CHECKOUT / "rtl/conv_accel.core").read_text())
    assert core["name"].endswith(f":{VERSION}")
    listed = read_file_list(CHECKOUT / "rtl/conv_accel.f")
    assert [CHECKOUT / "rtl" / name for name in core["filesets"]["rtl"]["files"]] == list(listed)
    assert core["parameters"].keys() == CONFIGS["default"].parameters.keys()
