"""What keeps a proof from cheating, and its solvers from running away."""

import sys
import time
from threading import Event

import pytest

from convdv import ArithmeticProof
from convdv.core.errors import SetupError
from convdv.flows.prove import workspace
from convdv.flows.prove.terms import check_terms
from convdv.flows.prove.workspace import NotProved, Workspace
from convdv.tools import shared_memory


@pytest.mark.parametrize(("spec", "given"), [("( ; why\n assert false)", "true"), ("", "true) (assert false")])
def test_smt_lib_cannot_assert(tmp_path, spec, given):
    (tmp_path / "spec.smt2").write_text(spec)
    with pytest.raises(SetupError, match="assert"):
        check_terms(ArithmeticProof("block", "block", [], claim="(= y a)", given=given), tmp_path / "spec.smt2")


@pytest.mark.parametrize(
    ("module", "bound", "program", "says"),
    [
        (workspace, "MOST_LOG_BYTES", "print('x' * 9999, flush=True)", "of log"),
        (workspace, "SECONDS_AFTER_A_COUNTEREXAMPLE", "pass", "another proof has a counterexample"),
        (shared_memory, "_SHARE", "pass", "of memory"),
    ],
)
def test_a_solver_is_bounded(tmp_path, monkeypatch, module, bound, program, says):
    monkeypatch.setattr(module, bound, 0)
    refuted = Event()
    refuted.set()
    space = Workspace(tmp_path, tmp_path / "log", tmp_path / "vcd", time.monotonic() + 60, Event(), refuted)
    with pytest.raises(NotProved, match=says):
        space.solve("a solver", [sys.executable, "-c", f"import time; {program}; time.sleep(60)"])
    assert space.log.stat().st_size <= workspace.MOST_LOG_BYTES
