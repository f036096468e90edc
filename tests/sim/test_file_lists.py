"""`.f` lists as projects write them."""

import pytest

from convdv.errors import SetupError
from convdv.sim.file_lists import files_of, list_entries, read_file_list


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
        "/* gone.v\n */ +define+MASK=8'hff\n--timescale\n1ns/1ns\n-f ip/ip.f\n-sv $(PROJECT)/top.sv\n$PROJECT/last.sv"
    )
    entries, ip = list(list_entries(tmp_path / "all.f")), tmp_path / "ip"
    names = ("ip/a.v", "ip/b.v", "ip/../w.vlt", "top.sv", "last.sv", "ip/cells.v")
    assert files_of(entries) == tuple(tmp_path / name for name in names)
    assert [entry.text for entry in entries if entry.kind == "flag"] == [
        *("+define+MASK=8'hff", "--timescale", "1ns/1ns", f"+incdir+{ip}/inc", f"+incdir+{ip}/lib"),
        *("-y", f"{ip}/lib", "+libext+.v", "-Wall", "-sv"),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("-f all.f", "includes itself"),
        ("${NOT_SET_ANYWHERE}/a.v", "the environment variable NOT_SET_ANYWHERE is not set"),
        ("-y", "-y needs a path"),
        ("-v cells.v", "cells.v, which is not a file"),
        ("+incdir+absent", "absent does not exist"),
        ('"a.v', "No closing quotation"),
    ],
)
def test_a_wrong_line_is_named(line, cause, tmp_path):
    (tmp_path / "all.f").write_text(line)
    with pytest.raises(SetupError, match=cause):
        read_file_list(tmp_path / "all.f")
