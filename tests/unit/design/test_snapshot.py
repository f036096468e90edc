"""Which files a build copies, compiles, and reads where they lie."""

import pytest

from convdv.design.data_files import data_files
from convdv.design.snapshot import take_snapshot
from system.simulators.designs import append, write, write_design


def test_a_header_is_compiled_unless_it_is_part_of_another_file(tmp_path):
    files = {
        "macros.svh": "`ifndef A\n`define A 1 + \\\n 2\n`endif // A\n",
        "types.svh": "typedef int count_t;",
        "body.vh": "assign a = b;",
        "top.sv": '`include "macros.svh"\n// `include "types.svh"\nmodule top;\n`include "body.vh"\nendmodule',
    }
    arguments = take_snapshot([write(tmp_path, files) / name for name in files], []).arguments
    assert arguments == ("+incdir+src", "src/macros.svh", "src/types.svh", "src/top.sv")


def test_a_header_that_only_another_tool_includes_is_not_compiled(tmp_path):
    files = {"body.vh": "assign a = b;", "top.sv": 'module top;\n`ifdef NEVER\n`include "body.vh"\n`endif\nendmodule'}
    arguments = take_snapshot([write(tmp_path, files) / name for name in files], []).arguments
    assert arguments == ("+incdir+src", "src/top.sv")


def test_a_header_whose_name_a_macro_builds_is_taken(tmp_path):
    spec = write_design(tmp_path)
    (spec.main.parent / "headers/sizes.def").touch()
    append(spec.sources[0], '`define NAME(stem) `"stem.def`"\n`include `NAME(sizes)\n')
    assert "include0/sizes.def" in take_snapshot(spec.sources, spec.flags).contents


def test_a_header_that_is_included_from_an_outside_file_may_name_further_ones_by_macros(tmp_path):
    files = {
        "top.sv": '`include "$HERE/far/names.vh"',
        "far/names.vh": '`define TABLE "table.txt"\n`include `TABLE',
        "inc/table.txt": '`define LAST "last.txt"\n`include `LAST',
        "inc/last.txt": "",
        "inc/notes.txt": "",
    }
    snapshot = take_snapshot([write(tmp_path, files) / "top.sv"], [f"-I{tmp_path}/inc"])
    assert set(snapshot.contents) == {"src/top.sv", "include0/table.txt", "include0/last.txt"}


@pytest.mark.parametrize(
    ("source", "flags", "names"),
    [
        ('`include "$HERE/far/outer.vh"', [], {"outer.vh", "inner.vh", "deep.vh"}),
        ('// `include "$HERE/far/outer.vh"', [], set()),
        ("`include `HEADER", ['+define+HEADER="$HERE/far/inner.vh"'], {"inner.vh", "deep.vh"}),
        ('`define IN(name) `"$HERE/far/name.vh`"\n`include `IN(deep)', [], {"deep.vh"}),
        ("", ["$HERE/far/libmac.a"], {"libmac.a"}),
        ("", ["-LDFLAGS", "-L$HERE/far -lmac -lm"], {"libmac.a"}),
        ('#include "mac.h"', ["-CFLAGS", "-O2 -I$HERE/far"], {"mac.h"}),
    ],
)
def test_files_outside_the_snapshot_are_found(source, flags, names, tmp_path):
    far = {"outer.vh": '`include "$HERE/far/inner.vh"', "inner.vh": '`include "deep.vh"'}
    far |= dict.fromkeys(["deep.vh", "unused.vh", "libmac.a", "mac.h"], "")
    write(tmp_path, {"top.v": source} | {f"far/{name}": text for name, text in far.items()})
    snapshot = take_snapshot([tmp_path / "top.v"], [flag.replace("$HERE", str(tmp_path)) for flag in flags])
    assert {file.name for file in snapshot.outside} == names


def test_only_the_strings_that_may_be_read_name_data_files(tmp_path):
    source = """module top;
      // \xe9 "comment.hex"
      `define ROM(name) `"macro.hex`"
      initial begin
        $readmemh("rom\xe9.hex", rom);
        $display("printed.hex");
        $writememh("written.hex", rom);
        first = $fopen("log.hex", "w");
        second = $fopen("read.hex", "r");
      end
    endmodule"""
    names = {"rom\xe9.hex", "macro.hex", "read.hex", "given.hex"}
    others = {"comment.hex", "printed.hex", "written.hex", "log.hex"}
    write(tmp_path, {"top.sv": source} | dict.fromkeys(names | others, ""))
    assert set(data_files(take_snapshot([tmp_path / "top.sv"], []), ['"given.hex"'], [tmp_path])) == names
