"""Holds the ONNX reader's jobs, computed by the golden model, to onnxruntime."""

import numpy as np
import onnxruntime

from convdv_golden import compute, error_bound, read_model


def checked(path, x, tolerance=1e-5):
    """Hold each job to the runtime's layer and, if all are exact, the chain to its whole run."""
    model = read_model(path, x.shape)
    tensors = {"x": x}
    is_exact = True
    for layer in (layer for layer in model.layers if not layer.is_stopped):
        written = model.runtime.run_layer(layer, tensors)
        assert {name: (it.shape, it.dtype) for name, it in written.items()} == {
            name: model.tensors[name] for name in layer.writes
        }
        if layer.is_view:
            assert written[layer.writes[0]].tobytes() == tensors[layer.reads[0]].tobytes()
        if job := layer.job:
            job = layer.settled_job(tensors) if layer.settled_job else job
            inputs = model.job_inputs(layer, job, tensors)
            expected = layer.bindings["out"].for_job(written[layer.writes[0]], job.result.shape)
            bound = error_bound(job, inputs) if job.get("compare", "exact") == "bound" else 0
            assert (abs(compute(job, inputs)["out"].astype(float) - expected) <= bound).all(), layer.name
            is_exact &= job.get("compare", "exact") == "exact"
        tensors |= written
    for name, values in model.runtime.run({"x": x}).items():
        np.testing.assert_allclose(tensors[name], values, rtol=0, atol=0 if is_exact else tolerance, err_msg=name)
    return model, tensors[model.outputs[0]]


def untouched(path, x, unsigned_by_signed=False):
    """Run the file as it is, with onnxruntime's own fusions."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.qdqisint8allowed", "1")
    options.add_session_config_entry("session.x64quantprecision", str(int(unsigned_by_signed)))
    return onnxruntime.InferenceSession(path, options).run(None, {"x": x})[0]


def in_floats(path, x):
    """Run each node of the file as the standard defines it."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options).run(None, {"x": x})[0]


def jobs_of(model):
    return [layer.name.removesuffix("_quant") for layer in model.layers if layer.job]
