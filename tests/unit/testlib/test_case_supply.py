"""The simulator makes cases ahead of their turn, without changing their order or when a fault shows."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.core.errors import SetupError
from convdv.uvm.case_supply import cases_of
from convdv_golden import make_job

JOB = make_job(op="conv_fprop", dtype="int8", n=1, c=1, k=1, size=[1, 1], filter=1)


class Spec(NamedTuple):
    name: str
    made: list
    size: int = 1

    def load(self, device):
        if self.name == "faulty":
            raise SetupError("no such job")
        self.made.append(self.name)
        return Case(self.name, JOB, {"x": np.zeros(self.size, np.int8)})


def supply(specs):
    return cases_of(SimpleNamespace(request=SimRequest(SimConfig(), specs)), SimConfig().load_device())


@pytest.mark.parametrize(("size", "most_ahead"), [(1, 32), (5 << 20, 1)])
def test_each_case_is_made_once_and_only_a_few_wait(size, most_ahead):
    made = []
    names = [str(number) for number in range(100)]
    ahead = []
    for place, case in enumerate(supply([Spec(name, made, size) for name in names])):
        assert case.name == names[place]
        ahead.append(len(made) - 1 - place)
    assert made == names
    assert (ahead[0], max(ahead)) == (0, most_ahead)


def test_a_case_that_cannot_be_made_lets_those_before_it_run():
    cases = supply([Spec(name, []) for name in [*"abcde", "faulty", "g"]])
    assert [next(cases).name for _ in range(5)] == [*"abcde"]
    with pytest.raises(SetupError, match="no such job"):
        next(cases)
