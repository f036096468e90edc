"""How close a model's tensors must be to those of its runtime."""

import numpy as np

from convdv.flows.model.agreement import Agreement
from convdv_golden import Layer


def test_tolerances():
    def judge(agreement, name, values, reads=(), slack=0):
        return agreement.judge(Layer(name, "", reads, (name,), slack=slack), {name: values})

    floats = np.array([100, 0, np.nan], np.float32)
    codes = np.array([-128, 127], np.int8)
    wanted = {"f": floats, "q": codes, "after": floats}
    assert not judge(Agreement("", wanted, may_excuse=True), "f", floats + 0.09)
    assert judge(Agreement("", wanted, may_excuse=True), "f", floats + 0.11)
    assert judge(Agreement("", wanted, may_excuse=True), "f", np.full(3, np.nan, np.float32))
    assert judge(Agreement("", wanted, may_excuse=True), "q", codes ^ 1)
    assert not judge(Agreement("", wanted, may_excuse=True), "q", codes ^ 1, slack=1)
    assert judge(Agreement("", wanted, may_excuse=True), "q", codes[::-1], slack=1)
    for may_excuse in (True, False):  # a file's tensors are never excused
        agreement = Agreement("", wanted, may_excuse)
        judge(agreement, "f", floats + 0.01)
        assert bool(judge(agreement, "q", codes ^ 1, ("f",))) != may_excuse
        assert bool(judge(agreement, "after", floats + 1, ("q",))) != may_excuse
        assert ("2 not compared" in str(agreement)) == may_excuse


def test_a_rounding_on_the_host_is_no_fault_of_the_device():
    tiny = np.float32([1e-6, 2e-6])
    layer = Layer("y", "", (), ("y",))
    assert not Agreement("", {"y": tiny}, may_excuse=True).judge(layer, {"y": tiny + 1e-7}, on_host=True)
    assert Agreement("", {"y": tiny}, may_excuse=True).judge(layer, {"y": tiny + 1e-7})
    assert Agreement("", {"y": tiny}, may_excuse=True).judge(layer, {"y": tiny + 1e-3}, on_host=True)
