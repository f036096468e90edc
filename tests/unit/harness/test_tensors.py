import copy

import numpy as np
import pytest

from convdv.config.sim_config import SimConfig
from convdv.core.cases import Case
from convdv.device.windows import Window
from convdv.files.replay import read_replay, save_case
from convdv.harness.memory.address_space import AddressSpace
from convdv.harness.memory.tensors import Tensors
from convdv.testlib.discovery import find_test
from convdv_golden import make_job, random_inputs


def placed(**keys):
    job = make_job(n=1, c=3, size=[2, 2], filter=1, dtype="int8", layout="nchw_vect_c", **keys)
    memory, case = AddressSpace(), Case("job", job, random_inputs(job, np.random.default_rng(0)))
    tensors = Tensors(case, SimConfig("tiny").load_device(), memory)
    tensors.restore()
    return tensors, memory


def test_an_unused_lane_may_be_zeroed_and_nothing_else():
    tensors, memory = placed(op="conv_fprop", k=3, out_dtype="int8")
    result = memory.view("y")
    result[3] = 0
    assert not list(tensors.spoilt_lanes())
    result[7] = 1 + (result[7] == 1)
    assert [address for address, _ in tensors.spoilt_lanes()] == [tensors.addresses["out"] + 7]


def test_before_the_device_runs_every_element_is_unwritten():
    tensors, _ = placed(op="conv_fprop", k=3, out_dtype="int8")
    assert tensors.unwritten()["out"].all()


def test_only_the_results_are_open_to_writes_and_not_their_halos():
    _, memory = placed(op="pool_fwd", pool="avg", stride=1, halo_out=1)
    assert not memory.regions["x"].writable
    y = memory.regions["y"]
    assert np.count_nonzero(y.shadow) == np.count_nonzero(y.shadow[y.tensor].reshape(4, 4, 4)[1:3, 1:3]) == 16


@pytest.mark.parametrize("test", ["inference_chain", "training_step"])
def test_a_chain_reads_what_memory_holds_and_not_what_the_golden_model_gave(test):
    device, memory = SimConfig("tiny").load_device(), AddressSpace()
    first, second = (find_test(test)().case(1, number, device) for number in (1, 2))
    written_to = Tensors(first, device, memory).addresses["out"]
    left = memory.view(first.conditions.labels["out"])
    left[:] = 0x5A
    assert Tensors(second, device, memory).addresses["x"] == written_to
    assert (memory.view(second.conditions.labels["x"]) == 0x5A).all()


@pytest.mark.parametrize("windows", [None, Window(0x1000, 1 << 23)])
def test_jobs_reuse_the_addresses_of_the_job_before_whether_or_not_it_ran(windows, tmp_path):
    sim_config, test, shapes = SimConfig("tiny"), find_test("conv_fprop")(), set()
    device = copy.copy(sim_config.load_device())
    device.address_windows = windows
    for number in range(2, 50, 2):
        if not (case := test.case(1, number, device)).conditions.reuses:
            continue
        before = test.case(1, number - 1, device)
        old, new = (Tensors(it, device, AddressSpace()).addresses for it in (before, case))
        sizes = case.conditions.reuses.sizes
        assert any(0 <= new[key] - old[key] < sizes[key] for key in old.keys() & new.keys())
        shapes.add(same := case.job.inputs == before.job.inputs and case.job.result == before.job.result)
        if same:
            assert new == old
            assert any((case.inputs[key] != before.inputs[key]).any() for key in case.inputs)
        save_case(tmp_path / "job.toml", case, sim_config)
        assert read_replay(tmp_path / "job.toml").conditions.reuses == case.conditions.reuses
    assert shapes == {False, True}
