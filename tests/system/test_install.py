import subprocess
import sys

import pytest
import yaml

from commands import CHECKOUT
from conv_accel_dv.configs import CONFIGS
from convdv.design.file_lists import read_file_list


@pytest.mark.slow
def test_the_wheel_runs_from_an_empty_folder_with_a_space(tmp_path):
    def run(*command, cwd=tmp_path):
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    uv, environment, empty = (sys.executable, "-m", "uv"), tmp_path / "new env", tmp_path / "empty folder"
    run(*uv, "build", "--wheel", "--out-dir", tmp_path, CHECKOUT)
    run(*uv, "venv", "--python", sys.executable, environment)
    pins = ("--constraint", CHECKOUT / "requirements.txt")
    run(*uv, "pip", "install", "--python", environment / "bin/python", *pins, *tmp_path.glob("*.whl"))
    empty.mkdir()
    assert "PASS conv_fprop: 5 passed" in run(
        environment / "bin/convdv", "sim", "conv_fprop", "--config=tiny", "--count=5", cwd=empty
    )
    where = run(
        environment / "bin/python",
        "-c",
        "from convdv.config.sim_config import SimConfig; print(SimConfig().load_device().rtl)",
    )
    assert where.startswith(str(environment))


def test_the_fusesoc_core_matches_the_file_list():
    core = yaml.safe_load((CHECKOUT / "rtl/conv_accel.core").read_text())
    listed = read_file_list(CHECKOUT / "rtl/conv_accel.f")
    assert [CHECKOUT / "rtl" / name for name in core["filesets"]["rtl"]["files"]] == list(listed)
    assert core["parameters"].keys() == CONFIGS["default"].parameters.keys()
