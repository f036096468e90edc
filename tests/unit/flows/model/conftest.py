import pytest

from commands import Outcome
from convdv import cli
from convdv.config.sim_config import SimConfig
from convdv.flows.model.arrays import random_inputs
from convdv.flows.model.run import Checks, ModelRun
from convdv_golden import read_model
from models import tflite_models


@pytest.fixture
def lite(tmp_path):
    """Return the path of a small TFLite model, with three layers for the host among nine for the device."""
    return tflite_models.small_network().save(tmp_path / "net.tflite")


@pytest.fixture
def new_run():
    """Return a function that prepares a run of a model on a random input, with no limits of a device."""

    def prepare(path, **checks):
        model = read_model(path)
        device = SimConfig().load_device()
        return ModelRun(model, random_inputs(model, 1), device, Checks(**checks), stalls=None, has_limits=False)

    return prepare


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Return a function that runs a command in this process, in a fresh folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments):
        return Outcome(cli.main(list(map(str, arguments))), *capsys.readouterr())

    return run


@pytest.fixture
def model(command):
    return lambda *arguments: command("model", "--on=golden", "--out=out", *arguments)
