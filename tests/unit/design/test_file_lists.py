"""`.f` lists as projects write them."""

import pytest

from convdv.core.errors import SetupError
from convdv.design.file_lists import files_of, flags_of, read_entries, read_file_list


def list_entries(path, root=None):
    return read_entries([], [path], path.parent, "flags", root)


def test_file_lists(tmp_path):
    files = (tmp_path / "b.sv", tmp_path / "a a.sv")
    for file in files:
        file.touch()
    (tmp_path / "all.f").write_bytes(b"// first\r\nb.sv// why\r\n\r\n# second\r\n  a a.sv\r\n")
    assert read_file_list(tmp_path / "all.f") == files
    files[0].unlink()
    with pytest.raises(SetupError, match=r"all\.f names .*b\.sv"):
        read_file_list(tmp_path / "all.f")
    with pytest.raises(SetupError, match=r"none\.f"):
        read_file_list(tmp_path / "none.f")


def test_a_list_may_hold_flags_variables_and_other_lists(tmp_path, monkeypatch):
    for name in ("ip/inc/x.vh", "ip/lib/y.v", "ip/cells.v", "ip/a.v", "ip/b.v", "top.sv", "last.sv", "w.vlt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.setenv("PROJECT", str(tmp_path))
    (tmp_path / "ip/ip.f").write_text("+incdir+inc+lib\n-y\nlib +libext+.v\n-v cells.v\na.v b.v \\\n-Wall ../w.vlt\n")
    (tmp_path / "all.f").write_text(
        "/* gone.v\n */ +define+MASK=8'hff\n--timescale\n1ns/1ns\n-F ip/ip.f\n-sv $(PROJECT)/top.sv\n$PROJECT/last.sv"
    )
    entries = list_entries(tmp_path / "all.f")
    ip = tmp_path / "ip"
    names = ("ip/a.v", "ip/b.v", "ip/../w.vlt", "top.sv", "last.sv", "ip/cells.v")
    assert files_of(entries) == tuple(tmp_path / name for name in names)
    assert flags_of(entries) == [
        *("+define+MASK=8'hff", "--timescale", "1ns/1ns", f"+incdir+{ip}/inc", f"+incdir+{ip}/lib"),
        *("-y", f"{ip}/lib", "+libext+.v", "-Wall", "-sv"),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-f all.f", "includes itself"),
        ("${NOT_SET_ANYWHERE}/a.v", "the environment variable NOT_SET_ANYWHERE is not set"),
        ("-F absent.f", "absent.f, which is not a file"),
        ("-y", "-y needs a path"),
        ("-v cells.v", "cells.v, which is not a file"),
        ("+incdir+$NOT_SET_ANYWHERE", "NOT_SET_ANYWHERE is not set"),
        ('"a.v', "No closing quotation"),
    ],
)
def test_a_wrong_line_is_named(line, cause, tmp_path):
    (tmp_path / "all.f").write_text(line)
    with pytest.raises(SetupError, match=cause):
        read_file_list(tmp_path / "all.f")


def tree(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_paths_start_at_a_stated_root(tmp_path):
    tree(tmp_path, "rtl/a.v", "rtl/inc/x.vh", "ip/b.v", "sim/lists/all.f")
    (tmp_path / "sim/lists/all.f").write_text("rtl/a.v -f ip/ip.f -f sim/flags.f")
    (tmp_path / "ip/ip.f").write_text("ip/b.v")
    (tmp_path / "sim/flags.f").write_text("+incdir+rtl/inc")
    entries = list_entries(tmp_path / "sim/lists/all.f", root=tmp_path)
    assert files_of(entries) == (tmp_path / "rtl/a.v", tmp_path / "ip/b.v")
    assert flags_of(entries) == [f"+incdir+{tmp_path}/rtl/inc"]


def test_a_nested_list_starts_where_its_flag_says(tmp_path):
    tree(tmp_path, "a.v", "ip/a.v")
    (tmp_path / "ip/files.f").write_text("a.v")
    (tmp_path / "ip/both.f").write_text("-f files.f -F files.f")
    (tmp_path / "all.f").write_text("-f ip/files.f -F ip/files.f -F ip/both.f")
    expected = (tmp_path / "a.v", tmp_path / "ip/a.v")
    assert read_file_list(tmp_path / "all.f") == (*expected, *expected)
    assert files_of(read_entries(["-f", "ip/files.f", "-F", "ip/files.f"], [], tmp_path, "flags")) == expected


def test_no_other_folder_fills_a_gap_and_the_error_says_what_to_do(tmp_path, monkeypatch):
    tree(tmp_path, "a.v", "here/a.v", "copy/lib/other.v")
    monkeypatch.chdir(tmp_path / "here")
    (tmp_path / "copy/all.f").write_text("a.v -y lib")
    with pytest.raises(SetupError, match=r"copy/a\.v, which is not a file") as raised:
        read_file_list(tmp_path / "copy/all.f")
    assert f"a.v was sought in {tmp_path}/copy, {tmp_path}/copy/lib\n" in str(raised.value)
    assert "`list_root`" in str(raised.value)


def test_a_name_may_lie_in_a_library_or_include_folder(tmp_path):
    names = ("lib/a.v", "inc/b.sv", "lib/c.vlib")
    tree(tmp_path, *names)
    (tmp_path / "all.f").write_text("a.v b c\n-y lib +incdir+inc +libext+.vlib")
    assert read_file_list(tmp_path / "all.f") == tuple(tmp_path / name for name in names)


def test_a_missing_include_folder_gets_a_note_and_a_define_may_call_a_function(tmp_path, caplog):
    (tmp_path / "all.f").write_text("+incdir+absent +define+BITS=$clog2(8) -DSIZE=$bits(int)")
    assert flags_of(list_entries(tmp_path / "all.f")) == ["+define+BITS=$clog2(8)", "-DSIZE=$bits(int)"]
    assert "absent does not exist" in caplog.text
