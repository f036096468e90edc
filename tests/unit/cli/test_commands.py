"""Commands that end before anything is built."""

import pytest

from commands import convdv
from convdv.testlib.discovery import all_tests


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["conv_fporp"], "unknown test 'conv_fporp'; did you mean 'conv_fprop'?"),
        (["conv_fprop", "--config", "tinny"], "unknown configuration 'tinny'; did you mean 'tiny'?"),
        (["conv_fprop", "--rtl", "nowhere"], "nowhere/conv_accel.f"),
        (["conv_fprop", "--seed", "-1"], "--seed: must be a whole number"),
        (["conv_fprop", "--memory", "ram"], "--memory: invalid choice"),
    ],
)
def test_a_wrong_command_names_its_cause(arguments, cause, tmp_path):
    outcome = convdv("sim", *arguments, cwd=tmp_path)
    assert outcome.status == 2
    assert cause in outcome.err
    assert not list(tmp_path.iterdir())


def test_list_shows_each_test_with_its_docstring():
    lines = convdv("list").out.splitlines()
    assert [line.split()[0] for line in lines] == list(all_tests())
    assert all(len(line.split()) > 3 for line in lines)
