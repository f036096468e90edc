"""How a model's layers are handed to a device, one after another."""

from dataclasses import replace

import numpy as np

from convdv_golden import JobError
from models import onnx_models


def test_a_float_layer_that_is_slightly_off_the_runtime_fails(new_run, tmp_path):
    run = new_run(onnx_models.small_network(tmp_path / "net.onnx"))
    (head,) = (placed.layer for placed in run.layers if placed.layer.name == "head")
    head.constants["w"] = head.constants["w"] * np.float32(1.0001)
    assert [(result.name, result.status) for result in run.on_golden()][-2:] == [("add", "passed"), ("head", "failed")]


def test_each_layer_reads_what_the_device_gave(new_run, lite):
    run = new_run(lite, runtime=False)
    cases = {}

    def device(case):
        cases[case.name] = case
        result = run.on_reference(case)
        return replace(result, outputs={"out": np.full_like(result.outputs["out"], len(cases))})

    assert len(list(run.feed(device))) == len(run.on_device) == 9
    assert (cases["depthwise"].inputs["x"] == 1).all()
    assert [np.unique(cases["sum"].inputs[key]).tolist() for key in "ab"] == [[3], [1]]
    assert (cases["logits"].inputs["x"] == 8).all()


def test_activations_stay_in_memory_while_they_are_needed(new_run, lite):
    run = new_run(lite)
    list(run.on_golden())
    found = {case.name: case.conditions for (case,) in run.cases.values()}
    label = {name: conditions.labels["out"] for name, conditions in found.items()}
    assert "x" not in found["project"].labels  # the host wrote it
    assert found["project"].keep == (label["stem"],)
    assert found["sum"].labels == {"a": label["project"], "b": label["stem"], "out": label["sum"]}
    assert found["max"].keep == (label["sum"],)
    assert found["logits"].labels["x"] == label["mean"]  # through a view


def test_the_last_verdict_waits_for_the_layers_on_the_host(new_run, lite, monkeypatch):
    run = new_run(lite)
    by_runtime = run._run_in_runtime

    def refusing(layer):
        if layer.name == "scores":
            raise JobError("refused")
        return by_runtime(layer)

    monkeypatch.setattr(run, "_run_in_runtime", refusing)
    for result in run.on_golden():
        assert result.name != "logits" or len(run.results) == len(run.layers)
    assert (result.name, result.status) == ("scores", "invalid")
