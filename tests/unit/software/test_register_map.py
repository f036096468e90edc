import pytest

from convdv import SetupError
from convdv.software.registers.description import read_description
from convdv.software.registers.header import header_text

RDL = """
addrmap unit {
    regfile {
        reg { field { sw = rw; hw = r; } index[11:4] = 5; field { sw = rw; hw = r; singlepulse; } go[0:0] = 0; } head;
    } queue[2] @ 0x10 += 0x8;
    reg { field { sw = rw; hw = w; onwrite = wzc; } flags[1:0]; } status @ 0x0;
    reg { donttest; field { sw = rw; hw = r; } power[0:0] = 0; } off @ 0x4;
};
"""


def described(tmp_path, text=RDL):
    (tmp_path / "unit.rdl").write_text(text)
    return read_description([tmp_path / "unit.rdl"], None, 0x100)


def test_arrays_are_unrolled_and_the_header_has_each_register_and_field(tmp_path):
    header = header_text(described(tmp_path))
    for line in ("UNIT_QUEUE_1_HEAD 0x118u", "UNIT_QUEUE_0_HEAD_INDEX_SHIFT 4", "UNIT_QUEUE_0_HEAD_INDEX_MASK 0xff0u"):
        assert f"#define {line}\n" in header


def test_only_fields_whose_writes_do_nothing_else_count_as_storage(tmp_path):
    registers = described(tmp_path).registers
    go, index = registers["queue[0].head"].fields
    (flags,) = registers["status"].fields
    assert (index.is_storage, index.reset, go.is_storage, go.inert) == (True, 0x50, False, 0)
    assert (flags.is_storage, flags.is_steady, flags.inert) == (False, False, 3)
    assert not registers["off"].is_tested


@pytest.mark.parametrize(("text", "says"), [(RDL.replace("wzc;", "wzc"), r"unit\.rdl:6: "), ("", "addrmap")])
def test_a_fault_in_the_file_is_told(tmp_path, text, says):
    with pytest.raises(SetupError, match=says):
        described(tmp_path, text)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SetupError, match=r"none\.rdl: cannot be read"):
        read_description([tmp_path / "none.rdl"], None, 0)
