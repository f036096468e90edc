"""Graphs of jobs that share tensors."""

import numpy as np
import pytest

from convdv_golden import Graph, JobError, Node, compute, make_job

SHAPE = {"n": 1, "c": 1, "size": [1, 2], "dtype": "int8"}
SCALE = make_job(op="conv_fprop", k=1, filter=1, out_dtype="int8", **SHAPE)
TENSORS = {"image": np.array([[[[1, -2]]]]), "three": np.array([[[[3]]]])}


def layer(source, result, job=SCALE):
    return Node(job, {"x": source, "w": "three", "out": result})


def test_each_node_is_computed_once_from_the_references_results():
    calls = []

    def one_more(job, inputs):
        calls.append(job)
        return {"out": compute(job, inputs)["out"] + 1}

    graph = Graph([layer("image", "a"), layer("a", "b"), layer("b", "c"), layer("a", "d")])
    results = [step.results["out"].ravel().tolist() for step in graph.run(TENSORS, reference=one_more)]
    assert results == [[4, -5], [13, -14], [40, -41], [13, -14]]
    assert len(calls) == 4


def test_a_filled_input_is_shared_by_its_name():
    weights = iter([2, 5])
    graph = Graph([layer("image", "a"), layer("a", "b")])
    *_, last = graph.run({"image": TENSORS["image"]}, fill=lambda job: {"w": np.full((1, 1, 1, 1), next(weights))})
    assert last.results["out"].ravel().tolist() == [4, -8]


def test_another_shape_is_a_view_of_the_same_bytes():
    pool = make_job(op="pool_fwd", pool="max", filter=1, stride=1, layout="nchw_vect_c", **SHAPE)
    graph = Graph([Node(make_job(op="transpose", **SHAPE), {"x": "image", "out": "a"}), Node(pool, {"x": "a"})])
    assert list(graph.run(TENSORS))[1].results["out"].tolist() == [[[[1, -2]]]]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([layer("image", "a"), layer("image", "a")], "node 2: it writes 'a'"),
        ([layer("a", "b"), layer("image", "a")], "node 2: it writes 'a'"),
        ([Node(SCALE, {"dy": "a"}, "stem")], "node stem: its job has no tensor 'dy'"),
        ([layer("three", "a")], r"reads 'three' as int8 \[1, 1, 1, 1\]"),
        ([layer("nowhere", "a")], "node 1: array 'x': is missing"),
    ],
)
def test_a_wrong_graph_is_refused(nodes, message):
    with pytest.raises(JobError, match=message):
        list(Graph(nodes).run(TENSORS))
