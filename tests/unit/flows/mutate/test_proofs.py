"""A mutant is proved equivalent only if it is. In these designs, the input `on` is its switch."""

import json

import pytest

from convdv.flows.mutate.planting import _plant_drawn
from convdv.flows.mutate.proof.circuit import Circuit, UnmodelledError
from convdv.flows.mutate.proof.miter import REACHABLE, SAME_STATE, UNSEEN, Reset, prove_equivalent
from convdv.tools.runner import Limits
from convdv.tools.yosys import run_abc, run_yosys

PORTS = "input clk, rst, on, en, input [7:0] a, b, output [7:0] y"
COUNTER = "reg [7:0] n; always @(posedge clk) n <= rst || n == {} ? 0 : n + 1; assign y = {{n[7] && !on, n[6:0]}};"
GATED = "reg [7:0] q; wire g = clk || !({}); always @(posedge g) {} q <= a; assign y = q;"
MEMORY = "reg [7:0] m[0:3]; always @(posedge clk) if (en) m[a[1:0] ^ {}] <= b ^ {}; assign y = m[a[3:2] ^ {}] & 15;"
DESIGNS = {
    "masked": ("reg q; always @(posedge clk) q <= (a ^ (on && a[7])) != 0; assign y = q;", SAME_STATE),
    "one value in 65,536": ("assign y = on && a == 77 && b == 201;", None),
    "dead bit": (
        "reg [7:0] p, q; always @(posedge clk) {p, q} <= {a ^ on << 7, p + b}; assign y = q << 1;",
        SAME_STATE,
    ),
    "shifted out": ("reg [7:0] p; always @(posedge clk) p <= a ^ on; assign y = (p + p + b & 1) + (p & 2);", UNSEEN),
    "late": ("reg [7:0] p, q, r; always @(posedge clk) {p, q, r} <= {a ^ on, p, q}; assign y = r;", None),
    "not valid": (
        "reg [7:0] q; reg v; always @(posedge clk) {v, q} <= {en, en || !on ? a : b}; assign y = v ? q : 0;",
        REACHABLE,
    ),
    "never so high": (COUNTER.format(100), REACHABLE),
    "high after 128 cycles": (COUNTER.format(200), None),
    "no reset, so it may power up high": (COUNTER.format(100).replace("rst || ", ""), None),
    "only the junk of power-up is stirred": (
        "reg [7:0] n, q; always @(posedge clk) {n, q} <= {rst || n == 100 ? 8'd0 : n + 8'd1, q ^ (on && n[7])};"
        "assign y = q;",
        REACHABLE,
    ),
    "a harmful reset": ("reg [7:0] q; always @(posedge clk) if (rst) q <= {7'd0, on}; assign y = q;", None),
    "a reset is lost": ("reg [7:0] q; always @(posedge clk) if (rst && !on) q <= 0; assign y = q;", None),
    "stored at the first edge": (
        "reg done = 0; reg [7:0] q; always @(posedge clk) {done, q} <= {1'b1, done ? q : a ^ on}; assign y = q;",
        None,
    ),
    "shown before the first edge": ("reg done = 0; always @(posedge clk) done <= 1; assign y = on && !done;", None),
    "a needless edge": (GATED.format("en || on", "if (en)"), SAME_STATE),
    "a harmful edge": (GATED.format("en || on", ""), None),
    "a missing edge": (GATED.format("en && !on", "if (en)"), None),
    "an inverted clock": ("reg [7:0] q; wire g = clk ^ on; always @(posedge g) q <= a; assign y = q;", None),
    "a gate that falls": ("reg [7:0] q; wire g = clk && !(on && en); always @(posedge g) q <= a; assign y = q;", None),
    "another clock": (
        "reg [7:0] p, q; always @(posedge clk) p <= a; always @(posedge (en ^ on)) q <= p; assign y = q;",
        None,
    ),
    "asynchronous reset": (
        "reg [7:0] q; wire r = rst && !on; always @(posedge clk, posedge r) if (r) q <= 0; else q <= a; assign y = q;",
        None,
    ),
    "latch": ("reg [7:0] q; always @* if (en || on) q = a; assign y = q;", None),
    "unread column": (MEMORY.format(0, "on << 7", 0), SAME_STATE),
    "wrong data": (MEMORY.format(0, "on", 0), None),
    "wrong write address": (MEMORY.format("on", 0, 0), None),
    "wrong read address": (MEMORY.format(0, 0, "on"), None),
    "division": ("assign y = a / (b ^ on);", None),
    "unknown": ("assign y = on ? 8'bx : 8'b0;", None),
}
OPERATORS = ["+", "-", "*", "&", "|", "^", "~^", "<", "<=", ">", ">=", "==", "!=", "&&", "||", "<<", ">>", "<<<", ">>>"]


def circuit_of(folder, ports, body, switches=("on",), more=""):
    (folder / "top.v").write_text(f"module top({ports}); {body} endmodule")
    run_yosys(f"read_verilog top.v; proc; opt_clean; memory_collect; dffunmap; write_json top.json; {more}", folder)
    return Circuit(folder / "top.json", switches)


@pytest.mark.parametrize("name", DESIGNS)
def test_only_an_equivalent_mutant_is_proved(tmp_path, name):
    body, expected = DESIGNS[name]
    circuit = circuit_of(tmp_path, PORTS, body)
    method = prove_equivalent(circuit, circuit.inputs["on"][0], Reset(circuit.inputs["rst"][0], 1), 60)
    assert bool(method) == bool(expected)
    assert method == expected or expected == SAME_STATE


def test_a_fault_at_a_registers_output_keeps_the_initial_value(tmp_path):
    body = "reg [1:0] q = 2; always @(posedge clk) q <= a; assign y = q;"
    (tmp_path / "top.v").write_text(f"module convdv_netlist({PORTS}); {body} endmodule")
    run_yosys(
        "read_verilog top.v; proc; opt_clean; rename -enumerate -pattern cell% c:*; write_rtlil sound.il", tmp_path
    )
    (folder := tmp_path / "mutants").mkdir()
    faults = [f"mutate -mode inv -module convdv_netlist -cell cell0 -port Q -portbit {bit}\n" for bit in (0, 1)]
    (folder / "drawn.ys").write_text("".join(faults))
    _plant_drawn(folder)
    module = json.loads((folder / "mutants.json").read_text())["modules"]["convdv_netlist"]
    values = {}
    for net in module["netnames"].values():
        values.update(zip(net["bits"], reversed(net["attributes"].get("init", "")), strict=False))
    assert [values.get(bit) for bit in module["cells"]["cell0"]["connections"]["Q"]] == ["0", "1"]


def test_a_fault_on_any_pin_of_a_memory_is_planted_and_is_equivalent_where_there_is_no_such_pin(tmp_path):
    (tmp_path / "top.v").write_text(f"module convdv_netlist({PORTS}); {MEMORY.format(0, 0, 0)} endmodule")
    run_yosys("read_verilog top.v; proc; opt; memory_collect; write_rtlil sound.il", tmp_path)
    (folder := tmp_path / "mutants").mkdir()
    absent = ["RD_EN", "RD_CLK", "RD_ARST", "RD_SRST"]
    pins = [*absent, "RD_ADDR", "RD_DATA", "WR_CLK", "WR_EN", "WR_ADDR", "WR_DATA"]
    faults = [f"mutate -mode inv -module convdv_netlist -cell m -port {pin} -portbit 0\n" for pin in pins]
    (folder / "drawn.ys").write_text("".join(faults))
    _plant_drawn(folder)
    switches = {f"convdv_mutant_{number}": pin for number, pin in enumerate(pins, start=1)}
    circuit = Circuit(folder / "mutants.json", switches)
    proved = [pin for switch, pin in switches.items() if prove_equivalent(circuit, circuit.inputs[switch][0], None, 60)]
    assert proved == absent
    assert all(f"wire {switch};" in (folder / "convdv_mutants.v").read_text() for switch in switches)


def test_no_time_is_no_proof(tmp_path):
    circuit = circuit_of(tmp_path, PORTS, DESIGNS["masked"][0])
    assert prove_equivalent(circuit, circuit.inputs["on"][0], None, 0) is None


def test_a_combinational_loop_is_not_modelled(tmp_path):
    with pytest.raises(UnmodelledError, match="loop"):
        circuit_of(tmp_path, PORTS, "assign y = en ? y : a;")


def test_each_cell_has_the_gates_that_yosys_gives_it(tmp_path):
    pairs = [("i[4:0]", "i[7:5]"), ("$signed(i[4:0])", "$signed(i[7:5])"), ("$signed(i[2:0])", "i[7:3]")]
    terms = [f"{a} {operator} {b}" for a, b in pairs for operator in OPERATORS]
    terms += [f"{operator}{a}" for a, _ in pairs for operator in ("-", "~", "!", "&", "|", "^", "~^")]
    body = "".join(f"assign o[{9 * n}+:7] = {term}; assign o[{9 * n + 7}+:2] = {term};" for n, term in enumerate(terms))
    ports = f"input [7:0] i, output [{9 * len(terms) - 1}:0] o"
    gates = "techmap; aigmap; write_aiger theirs.aig"
    circuit = circuit_of(tmp_path, ports, body, (), gates)
    (tmp_path / "ours.aig").write_bytes(circuit.aig.aiger(circuit.outputs))
    assert "Networks are equivalent" in run_abc("cec -n ours.aig theirs.aig", tmp_path, Limits(60)).output
