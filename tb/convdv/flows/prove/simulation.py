"""Runs a proof's module in Verilator, which shares no netlist with the solvers and so can show them wrong."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from convdv.core.errors import waiver_hint
from convdv.design.yosys_json import Bit
from convdv.device.proofs import Proof
from convdv.simulators.choice import bare_verilator

from .hdl import Hdl
from .rewriting import for_verilator
from .workspace import NotProved, Workspace, undecided

SIMULATION_CHECK = "proof_simulation"  # its name in `skip_checks`
RANDOM_INPUT = -1  # in place of a trace's index
_NO_COLUMN = -1
_MODEL = """
std::function<void()> make_model(VerilatedContext* context) {
  return [model = std::make_shared<Vproof>(context)] { model->eval(); };
}
"""
_FLAGS = (
    "--cc --exe --prefix Vproof --Mdir model --quiet -Wno-fatal -Wno-lint -Wno-style --no-timing "
    "--assert --no-assert-case --coverage-user --public-flat-rw --x-assign unique --x-initial unique --output-split 0"
)
_MAKE = "make -s -C model OPT_FAST=-O0 OPT_GLOBAL=-O0 VM_PARALLEL_BUILDS=0 -f Vproof.mk"
_EVENTS = ("assert", "assume", "cover", "outputs", "explored")


class Trace(NamedTuple):
    """Holds words of 0 and 1, with a character for each bit."""

    power_up: str  # the values of the registers
    cycles: tuple[str, ...]  # the values of the inputs, and of the bits that nothing drives


class Event(NamedTuple):
    """Holds a line that simulation.cpp prints."""

    kind: str  # assert or assume for a failure, cover, outputs, or explored
    trace: int  # its index, or RANDOM_INPUT
    attempt: int
    cycle: int
    text: str  # the check's name, or the outputs' bits


def disagreement(what: str) -> NotProved:
    """Return the failure for a simulation that contradicts the solvers."""
    advice = f"the netlist may not be faithful, or the trace may need an unknown bit; {waiver_hint(SIMULATION_CHECK)}"
    return undecided(f"in Verilator, {what}", ("note", advice))


def signal_lines(
    role: str, nets: Mapping[str, Sequence[Bit]], columns: Sequence[Bit], top: str | None = None
) -> Iterator[str]:
    """Yield the script's lines that tie the columns' bits to the nets: those below `top`, or else the ports."""
    column_of = {bit: column for column, bit in enumerate(columns)}
    for name, bits in nets.items():
        found = [column_of.get(bit, _NO_COLUMN) for bit in bits]
        if any(column != _NO_COLUMN for column in found) and not name.startswith("$") and " " not in name:
            scope, _, variable = f"TOP.{top or 'TOP'}.{name}".rpartition(".")
            yield f"signal {role} {scope} {variable} {listed(found)}"


def listed(items: Sequence[object]) -> str:
    """Return a list as the script has it, with its length first."""
    return " ".join(map(str, (len(items), *items)))


def simulate(
    proof: Proof, hdl: Hdl, space: Workspace, set_up: Iterable[str], traces: Sequence[Trace], *commands: str
) -> list[Event]:
    """Build the module, and return what the commands of simulation.cpp report."""
    (space.folder / "simulated.sv").write_text(for_verilator(hdl, proof))
    tool = bare_verilator()
    command = [str(tool.path), *_FLAGS.split(), "--top-module", proof.top]
    command += [f"-G{name}={value}" for name, value in proof.parameters.items()]
    (space.folder / "simulation.cpp").write_bytes(Path(__file__).with_name("simulation.cpp").read_bytes())
    environment = tool.environment | {"CCACHE_BASEDIR": str(space.folder)}
    try:
        space.run("Verilator", [*command, "simulation.cpp", "simulated.sv"], environment)
        with (space.folder / "model/Vproof.cpp").open("a") as model:  # a file of its own would double the compile
            model.write(_MODEL)
        space.run("the compiler", _MAKE.split(), environment)
    except NotProved as error:
        raise NotProved(
            "undecided", str(error), ("note", f"nothing was simulated; {waiver_hint(SIMULATION_CHECK)}")
        ) from None
    lines = [*set_up, *(f"trace ={trace.power_up} {listed(trace.cycles)}" for trace in traces), *commands]
    (space.folder / "script.txt").write_text("\n".join(lines))
    printed = space.run("the simulation", [str(space.folder / "model/Vproof"), "script.txt"])
    rows = [line.split() for line in printed.splitlines()]
    rows = [row for row in rows if len(row) == len(Event._fields) and row[0] in _EVENTS]
    return [Event(kind, int(trace), int(attempt), int(cycle), text) for kind, trace, attempt, cycle, text in rows]
