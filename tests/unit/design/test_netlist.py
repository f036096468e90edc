"""Finding the device in its wrapper, and putting a netlist in its place."""

import pytest

from convdv.core.errors import SetupError
from convdv.design.description import Design
from convdv.design.netlist import device_rtl, four_state_netlist, with_netlist

DEVICE = """\
package modes; typedef enum logic [1:0] {Plain, Twice} mode_e; endpackage
module inner (input [7:0] a, output [7:0] y); assign y = ~a; endmodule
module block #(parameter int Step = 1, modes::mode_e Mode = modes::Plain, string Name = "", int Taps[2] = '{1, 2},
               parameter type word_t = logic [7:0]) (input word_t a, output word_t y);
  inner u_inner (.a(a + 8'(Step * Taps[1] * (Mode == modes::Twice ? 2 : 1))), .y);
endmodule
"""
ONE = 'if (1) begin : g block #(.Step(N - 8), .Mode(modes::Twice), .Name("a b")) u_block (.a, .y); end'


def design(folder, body, instance=None):
    (device := folder / "the device.sv").write_text(DEVICE)
    (top := folder / "top.sv").write_text(f"module top #(parameter N = 0); logic [7:0] a, y; {body} endmodule")
    return Design("top", (device, top), (), {"N": 5}, (), has_harness=True, instance=instance)


def test_the_only_instance_is_synthesised_with_the_values_that_it_has(tmp_path):
    rtl = device_rtl(whole := design(tmp_path, ONE))
    assert (rtl.instance.path, rtl.instance.module) == ("g.u_block", "block")
    assert rtl.instance.parameters["Step"] == "32'shfffffffd"
    netlist = four_state_netlist(rtl)
    assert "8'hf4" in netlist.read_text()  # -3 * 2 * 2

    replaced = with_netlist(whole, rtl.instance, netlist)
    text = "".join(file.read_text() for file in replaced.sources)
    assert "package modes" in text and "module inner" not in text
    assert device_rtl(replaced).instance.ports == rtl.instance.ports


@pytest.mark.parametrize(
    ("body", "instance", "message"),
    [
        (f"{ONE} inner u_more (.a, .y());", None, "the instances g.u_block, u_more beside the harness"),
        (ONE, "g.u_blok", "has no instance 'g.u_blok'.*g.u_block"),
        ("block #(.word_t(logic [3:0])) u_block (.a, .y);", None, "is given the type word_t"),
        (f"{ONE} block u_twin (.a, .y());", "u_twin", "u_twin and g.u_block are both a block"),
    ],
)
def test_an_instance_that_will_not_do_is_refused(tmp_path, body, instance, message):
    with pytest.raises(SetupError, match=message):
        device_rtl(design(tmp_path, body, instance))


def test_the_wrapper_keeps_what_it_uses_and_loses_what_is_bound(tmp_path):
    more = "module glue; endmodule\nmodule watcher; endmodule\nbind block watcher u_watcher ();\n"
    whole = design(tmp_path, f"{ONE} glue u_glue ();", "g.u_block")
    whole.sources[0].write_text(DEVICE + more)
    rtl = device_rtl(whole)
    assert b"bind" not in b"".join(rtl.snapshot.contents.values())
    kept = with_netlist(whole, rtl.instance, tmp_path / "netlist.v").sources[0].read_text()
    assert [word for word in ("glue", "watcher", "bind", "block") if word in kept] == ["glue"]
    assert kept.count("\n") == (DEVICE + more).count("\n")
