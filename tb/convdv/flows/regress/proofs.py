"""A device's proofs as a test of a plan."""

from convdv.config.sim_config import SimConfig
from convdv.flows.prove.runner import Task, check_tools, chosen, has_solver, tasks_of
from convdv_golden import Table


class ProofTest:
    """Holds a plan's `[[proofs]]`. Each proof is a job. They are looked up only for a suite that runs them."""

    def __init__(self, table: Table) -> None:
        table.allow("name", "only", "quick", "optional")
        self.name = table.text("name")
        self._where = table.where
        self._only = table.texts("only")
        self._quick = table.flag("quick")
        self._optional = table.flag("optional")

    def why_left_out(self, sources: SimConfig) -> str | None:
        """Return why optional proofs cannot run, or None."""
        if self._optional and not sources.load_device().proofs:
            return "the device declares no proofs"
        if self._optional and not has_solver():
            return "the `prove` extra is not installed"
        return None

    def tasks(self, sources: SimConfig) -> list[Task]:
        tasks = chosen(tasks_of(sources), self._only, self._quick, self._where)
        check_tools()
        return tasks
