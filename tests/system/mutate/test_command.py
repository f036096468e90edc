"""`convdv mutate` on devices of a user's."""

import json

import pytest

from commands import CHECKOUT, convdv
from convdv.config.sim_config import SimConfig
from convdv.design.netlist import device_rtl
from convdv.design.sources import design_of
from convdv.flows.mutate.planting import plant
from convdv.flows.mutate.proof.circuit import Circuit
from convdv.flows.mutate.proof.miter import prove_equivalent

EXAMPLE = CHECKOUT / "examples/line_buffer"
SMALL = ("--count=12", "--cycles=1", "--workers=1", "--proof-seconds=2")
# A test that fails whenever a fault is on, and that only a run of the adapter's own tests would find.
DIRECTED = """
from pathlib import Path
from convdv import DirectedTest, JobSequence
from convdv_golden import make_job

class Looks(JobSequence):
    async def body(self):
        await self.run_job(make_job(op="conv_fprop", n=1, c=1, k=1, size=[3, 3], filter=3, dtype="int8"))
        assert "1" not in Path("convdv_mutants.txt").read_text()

class Knowing(DirectedTest):
    sequence = Looks
"""


def mutate(folder, *arguments):
    return convdv("mutate", *arguments, cwd=folder)


def mutants(folder):
    return json.loads((folder / "results.json").read_text())["mutants"]


@pytest.mark.slow
def test_it_reports_by_source_line_resumes_and_proves_no_caught_mutant(tmp_path):
    ended = mutate(tmp_path, f"--device={EXAMPLE / 'device.py'}", *SMALL)
    assert ended.status == 0, ended.err
    found = mutants(tmp_path / "out/mutate")
    lines = (EXAMPLE / "line_buffer_conv.v").read_text().splitlines()
    caught = [mutant["number"] for mutant in found if mutant["status"] == "caught"]
    assert len(caught) >= 9
    assert f"Caught {len(caught)} of 12" in ended.out
    assert all(mutant["text"] == lines[mutant["line"] - 1].strip() for mutant in found if mutant["line"])

    again = mutate(tmp_path, f"--device={EXAMPLE / 'device.py'}", *SMALL, "--out=out/mutate")
    assert (again.out, "catches" in again.err) == (ended.out, False)

    planted = plant(device_rtl(design_of(SimConfig(device=EXAMPLE / "device.py"))), 12, 1)
    circuit = Circuit(planted.cells, [mutant.switch for mutant in planted.mutants])
    for number in caught:
        assert not prove_equivalent(circuit, circuit.inputs[planted.mutants[number - 1].switch][0], None, 0.5)


@pytest.mark.nightly
def test_a_directed_test_of_the_adapter_counts(tmp_path):
    (tmp_path / "mine.py").write_text((EXAMPLE / "device.py").read_text() + DIRECTED)
    ended = mutate(tmp_path, "--device=mine.py", f"--rtl={EXAMPLE}", *SMALL, "--count=40")
    assert ended.status == 0, ended.err
    assert {mutant["status"] for mutant in mutants(tmp_path / "out/mutate")} == {"caught"}
    assert "knowing" in {mutant["test"] for mutant in mutants(tmp_path / "out/mutate")}


@pytest.mark.parametrize(
    ("line", "flag", "message"),
    [
        ("pass", "--count=0", "must be a whole number from 1"),
        ("pass", "--config=huge", "unknown configuration 'huge'"),
        ("LineBuffer.mutation_reset = ('rts', 1)", "--count=1", "has no input 'rts'"),
    ],
)
def test_bad_input_is_refused(tmp_path, line, flag, message):
    (tmp_path / "mine.py").write_text(f"{(EXAMPLE / 'device.py').read_text()}\n{line}\n")
    ended = mutate(tmp_path, "--device=mine.py", f"--rtl={EXAMPLE}", flag)
    assert (ended.status, message in ended.err, "Traceback" in ended.err) == (2, True, False)


@pytest.mark.nightly
@pytest.mark.parametrize("name", ["conv_pool", "nibble_conv"])
def test_the_other_examples(tmp_path, name):
    ended = mutate(tmp_path, f"--device={CHECKOUT / 'examples' / name / 'device.py'}", *SMALL)
    assert ended.status == 0, ended.err
    assert sum(mutant["status"] == "caught" for mutant in mutants(tmp_path / "out/mutate")) >= 6


@pytest.mark.slow
def test_it_runs_under_icarus_and_says_what_that_changes(tmp_path):
    ended = mutate(tmp_path, f"--device={EXAMPLE / 'device.py'}", *SMALL, "--count=3", "--sim=icarus")
    assert ended.status == 0, ended.err
    assert "only spreads an unknown" in ended.out + ended.err
    assert "caught" in [mutant["status"] for mutant in mutants(tmp_path / "out/mutate")]
