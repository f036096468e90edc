"""The device's proofs, which a plan lists as a test."""

from convdv.config.sim_config import SimConfig
from convdv.flows.prove.runner import Task, check_tools, chosen, has_solver, tasks_of
from convdv_golden import Table


class ProofTest:
    """Each proof is a job. They are looked up only for a suite that runs them."""

    def __init__(self, table: Table) -> None:
        table.allow("name", "only", "quick", "optional")
        self.name, self._where = table.text("name"), table.where
        self._only, self._quick, self._optional = table.texts("only"), table.flag("quick"), table.flag("optional")

    def left_out(self, sources: SimConfig) -> str | None:
        """Why, in words."""
        if self._optional and not sources.load_device().proofs:
            return f"{self.name} left out, since the device declares no proofs"
        if self._optional and not has_solver():
            return f"{self.name} left out, since the `prove` extra is not installed"
        return None

    def tasks(self, sources: SimConfig) -> list[Task]:
        tasks = chosen(tasks_of(sources), self._only, self._quick, self._where)
        check_tools()
        return tasks
