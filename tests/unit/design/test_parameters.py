"""A configuration's parameters and macros, as the tools get them."""

import pytest

from convdv.core.errors import SetupError
from convdv.design.parameters import expression, literal, parameters_in, with_macros


@pytest.mark.parametrize(
    ("value", "written"),
    [
        *((same, same) for same in (3, "8'hff", '"quoted"', "12", "0x1f", "1.5e3")),
        *(("fast", '"fast"'), ("", '""'), ("1.hex", '"1.hex"'), (True, 1), (0.5, "0.5")),
        *((2**31, "32'd2147483648"), (-(2**32), "64'shffffffff00000000")),
    ],
)
def test_parameters_are_written_as_verilog(value, written):
    assert str(literal("P", value)) == str(written)


def test_verilog_gets_no_number_of_c():
    assert [expression("P", text) for text in ("0x1f", "0x1p-1", "8'hff")] == ["31", "0.5", "8'hff"]


def test_a_configurations_macros_go_over_those_of_the_flags():
    config = {"Lanes": 2, "`FAST": True, "`SLOW": False, "`DEPTH": 0, "`ROM": '"a.hex"', "`GONE": None}
    flags = with_macros(["+define+SLOW+KEPT+DEPTH=4", "-DGONE", "-UFAST"], config)
    assert flags == ["+define+KEPT", "-DFAST=1", "-DDEPTH=0", '-DROM="a.hex"']
    assert parameters_in(config) == {"Lanes": 2}


@pytest.mark.parametrize(
    ("key", "cause"),
    [
        ("`CONVDV_SKIP_WIRE_WIDTHS", "is the bench's"),
        ("`VERILATOR", "is the bench's"),
        ("`A B", "cannot be the name of a macro"),
        ("+define+FAST", "write a macro with a backtick"),
    ],
)
def test_a_wrong_macro_is_refused(key, cause):
    with pytest.raises(SetupError, match=cause):
        with_macros([], {key: 1})
