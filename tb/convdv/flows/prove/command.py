"""Runs the chosen proofs of a device, and records their results."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple

from convdv.config.sim_config import SimConfig
from convdv.core.results import Result
from convdv.files.output_folder import OutputFolder
from convdv.flows.session import RunOptions, open_session

from .runner import TIME_LIMIT, Task, check_tools, chosen, proof_files, prove_all, tasks_of

_FOLDER = "proofs"  # below the output folder


@dataclass(frozen=True)
class ProofChoice:
    """Says which of a device's proofs to run."""

    patterns: Sequence[str] = ()  # patterns of their names; without any, all are run
    quick: bool = False  # only those that are marked so

    def among(self, tasks: Sequence[Task]) -> list[Task]:
        """Return the chosen tasks, or raise SetupError if a pattern or `quick` leaves none."""
        return chosen(tasks, self.patterns, self.quick, "--only" if self.patterns else "--quick")


class ProofCounts(NamedTuple):
    """Says how many proofs succeeded, were chosen, and were not chosen."""

    proved: int
    chosen: int
    left_out: int


def prove_device(
    sim_config: SimConfig, choice: ProofChoice, out: OutputFolder, options: RunOptions, seconds: float = TIME_LIMIT
) -> ProofCounts:
    """Run proofs, each for at most so many seconds, and write their logs and result files."""
    declared = tasks_of(sim_config)
    tasks = choice.among(declared)
    check_tools()
    out.begin(proof_files(declared, _FOLDER))
    left_out = [task.proof.name for task in declared if task not in tasks]
    with (
        open_session(out, "prove", len(tasks), sim_config, options, test="prove", left_out=left_out) as session,
        closing(prove_all(tasks, out.path / _FOLDER, options.workers, seconds)) as results,
    ):
        for index, result in results:
            session.record(index, result)
            if not result.failure:
                options.console.say(_success(result))
    return ProofCounts(session.tally.counts["passed"], len(tasks), len(left_out))


def _success(result: Result) -> str:
    counts = ", ".join(f"{metric.replace('_', ' ')} {number}" for metric, number in result.metrics.items())
    return f"PROVED {result.name}: {counts}; {result.seconds:.1f} s"
