"""Where tensors may lie, and formats of a device's own."""

from pathlib import Path

import numpy as np
import pytest

from convdv import Case, MemoryMappedDevice, Packed, Window
from convdv.core.cases import Conditions
from convdv.core.errors import SetupError
from convdv.device.base import refusal_of
from convdv.device.declarations import in_usual_form
from convdv.device.windows import choices_for, lack_of_room, place
from convdv.harness.memory.address_space import AddressSpace
from convdv.harness.memory.tensors import Tensors
from convdv_golden import make_job, random_inputs

JOB = make_job(op="conv_fprop", n=1, c=2, k=2, size=[2, 2], filter=1, dtype="int8", out_dtype="int8")  # 8, 4, 8 bytes


LIMITS = {"op": [JOB.op], "dtype": [JOB.dtype], "out_dtype": None}


def device_with(file="mine.py", **members):
    members |= {"top": "block", "sources": [], "limits": LIMITS}
    device = type("Mine", (MemoryMappedDevice,), members)("default", Path())
    vars(device).update(in_usual_form(device, Path(file)))
    return device


def placed(device, reach=1 << 32, memory=None, **conditions):
    memory = memory or AddressSpace()
    case = Case("job", JOB, random_inputs(JOB, np.random.default_rng(0)), conditions=Conditions(**conditions))
    tensors = Tensors(case, device, memory, lambda name: [reach] * (name != "absent"))
    tensors.restore()
    return tensors, memory, case


def test_tensors_stay_aligned_apart_and_inside_their_windows():
    sizes = {"x": 100, "w": 30, "out": 64, "table": 8}
    windows = {
        "w": Window(0, 30, memory="own"),
        "table": Window(1002, 8, fixed=True),
        "*": [Window(1000, 200, alignment=3), Window(1 << 40, 4096, alignment=3)],
    }
    choices, seen = choices_for(windows, list(sizes)), set()
    for seed in range(300):
        at = place(sizes, choices, seed, 64 if seed % 2 else 4, {})
        assert (at["w"], at["table"], at["x"] % 3, at["out"] % 3) == (0, 1002, 0, 0)
        used = [address for name in ("x", "out", "table") for address in range(at[name], at[name] + sizes[name])]
        assert len(set(used)) == len(used)
        assert all(1000 <= it < 1200 or 0 <= it - (1 << 40) < 4096 for it in used)
        seen.add(at["x"])
    assert (len(seen) > 50, min(seen) < 1200, max(seen) > 1 << 40) == (True, True, True)


def test_a_job_that_fills_its_window_fits_and_one_byte_more_is_refused():
    exact = device_with(address_windows=Window(16, 20))
    assert refusal_of(exact, JOB) is None
    for seed in range(20):
        assert min(placed(exact, seed=seed)[0].addresses.values()) == 16
    assert "does not fit its address window of 19" in refusal_of(device_with(address_windows=Window(16, 19)), JOB)
    assert lack_of_room({"x": 9}, {"x": (Window(0, 8),)}) == "x takes 9 bytes, and does not fit its address window of 8"


def test_a_replay_keeps_its_addresses_unless_the_windows_forbid_them():
    device, pinned = device_with(address_windows=Window(0, 4096)), {"x": 8, "w": 400, "out": 16}
    assert placed(device, addresses=pinned)[0].addresses == pinned
    assert placed(device, addresses=pinned | {"x": 1 << 20})[0].addresses["x"] < 4096


def test_wide_ports_get_high_addresses_and_carries_into_the_upper_word():
    found = [placed(device_with(), 1 << 64, seed=seed, alignment=4)[0].addresses["x"] for seed in range(100)]
    assert max(found) > 1 << 63
    assert any(address >> 32 != address + 7 >> 32 for address in found)


@pytest.mark.parametrize(
    ("members", "words"),
    [
        (
            {},
            r"no port of its memory reaches beyond 0xfff; give the adapter address_windows within Window\(0, 0x1000\)",
        ),
        ({"address_windows": Window(0, 64, memory="absent")}, 'the memory "absent", and no port leads to one'),
        ({"address_windows": {"x": Window(0, 64), "w": Window(0, 64), "y": Window(0, 64)}}, "no entry for 'out'"),
        ({"address_windows": {"x": Window(0, 64), "*": (0, 64)}}, "must give 'w' a Window"),
    ],
)
def test_windows_that_cannot_work_are_named(members, words):
    with pytest.raises(SetupError, match=words):
        placed(device_with(**members), 4096)


@pytest.mark.parametrize("value", [[(0, 4)], lambda self: 1, property(lambda self: "low")])
def test_windows_that_hold_no_window_are_refused(value):
    with pytest.raises(SetupError, match="address_windows: must be"):
        device_with(f"{id(value)}.py", address_windows=value)


def test_windows_may_be_a_property():
    assert refusal_of(device_with(address_windows=property(lambda self: Window(0, len(self.config)))), JOB)


def to_planes(values):
    return np.packbits(np.unpackbits(values.view(np.uint8).reshape(-1, 1), axis=1).T)


def from_planes(data):
    return np.packbits(np.unpackbits(data).reshape(8, -1).T, axis=1).view(np.int8).reshape(JOB.result.shape)


def backwards(data):
    return data[:0:-1].view(np.int8).reshape(JOB.result.shape)


def packing(**packed):
    return device_with(stored=lambda self, job: MemoryMappedDevice.stored(self, job) | packed)


def test_bit_planes_go_in_and_come_out():
    tensors, memory, case = placed(packing(x=Packed(8, pack=to_planes), out=Packed(8, unpack=from_planes)))
    memory.view("y")[:] = memory.view("x")
    assert memory.view("x").tobytes() == to_planes(case.inputs["x"]).tobytes()
    assert (tensors.outputs()["out"] == case.inputs["x"]).all()
    memory.regions["y"].shadow[memory.regions["y"].tensor][1:] = 9
    assert tensors.unwritten()["out"].all()  # each has a bit in the first plane


def test_a_packed_result_has_its_missing_writes_addresses_and_gaps():
    tensors, memory, _ = placed(packing(out=Packed(9, unpack=backwards, writable=np.arange(9) > 0)))
    shadow = memory.regions["y"].shadow[memory.regions["y"].tensor]
    assert shadow.tolist() == [0] + [1] * 8
    shadow[1:] = 2 + 70
    assert not tensors.unwritten()
    shadow[3] = 1
    assert np.flatnonzero(tensors.unwritten()["out"]).tolist() == [5]
    assert tensors.locate("out", (0, 1, 0, 1)) == (tensors.addresses["out"] + 3, -1)
    assert tensors.locate("out", (0, 0, 0, 0)) == (tensors.addresses["out"] + 8, 70)


def test_a_value_beyond_the_results_type_is_not_cut_down_to_one_that_might_pass():
    tensors, _, _ = placed(packing(out=Packed(8, unpack=lambda data: np.full(JOB.result.shape, 257))))
    assert (tensors.outputs()["out"] == 257).all()


def test_a_packed_result_is_not_left_for_the_next_job():
    _, memory, _ = placed(packing(out=Packed(9, unpack=backwards)), labels={"out": "between"})
    _, _, case = placed(device_with(), memory=memory, labels={"x": "between"}, keep=("between",))
    assert memory.view("between").tobytes() == case.inputs["x"].tobytes()


@pytest.mark.parametrize(
    ("packed", "words"),
    [
        ({"w": Packed(3, pack=np.ravel)}, "'w': pack returned 4 bytes, and nbytes is 3"),
        ({"w": Packed(4, pack=lambda values: 1 / 0)}, "pack raised ZeroDivisionError"),
        ({"out": Packed(8)}, "'out': it needs `unpack`"),
        ({"out": Packed(8, unpack=np.ravel)}, r"unpack returned the shape \(8,\)"),
    ],
)
def test_faulty_packing_is_named(packed, words):
    with pytest.raises(SetupError, match=words):
        placed(packing(**packed))[0].outputs()
