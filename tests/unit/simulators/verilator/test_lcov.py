"""The lcov file, as lcov 1.16 reads it."""

from convdv.simulators.verilator.coverage import write_lcov


def test_branches_have_numbers_and_a_right_total(tmp_path):
    def key(file, column, name):
        fields = {"f": file, "l": 4, "n": column, "t": "branch", "page": "v_branch/m", "o": name, "h": "top"}
        return "".join(f"\x01{field}\x02{value}" for field, value in fields.items())

    branches = {("a.sv", 1, "if"): 1, ("a.sv", 2, "else"): 0, ("b.sv", 1, "if"): 3, ("b.sv", 2, "else"): 20}
    write_lcov(tmp_path / "code.info", {key(*branch): count for branch, count in branches.items()}, [])
    assert [line for line in (tmp_path / "code.info").read_text().splitlines() if line.startswith("BR")] == [
        *("BRDA:4,0,0,1", "BRDA:4,0,1,0", "BRF:2", "BRH:1"),
        *("BRDA:4,0,0,3", "BRDA:4,0,1,20", "BRF:2", "BRH:2"),
    ]
