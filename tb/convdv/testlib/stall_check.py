"""Holds a test of stalls to its name."""

from pyuvm import uvm_component, uvm_subscriber

from convdv.core.errors import SetupError, waiver_hint
from convdv.core.timing import SIDES
from convdv.core.wording import counted
from convdv.device.checks import is_checked
from convdv.uvm.config import env_config
from convdv.uvm.items import JobTransaction

_ENOUGH_JOBS = 8  # in fewer, every stall may fall on a channel that the device hardly uses


class StallCheck(uvm_subscriber):
    """Refuses an adapter that ignores its `pauses`, and fails a run in which nothing was held up."""

    def __init__(self, name: str, parent: uvm_component) -> None:
        super().__init__(name, parent)
        self._device = env_config(self).device
        self._jobs = 0
        self._stalled_cycles = 0

    def write(self, transaction: JobTransaction) -> None:
        if transaction.failure:
            return
        metrics = transaction.metrics
        for side in SIDES:
            if metrics.get(f"ignored_{side}") and is_checked(self._device, f"stalled_{side}"):
                cause = f"the adapter's run never reads pauses.{side}, so the {side} are never stalled"
                self._refuse(SetupError(f"{cause}; {waiver_hint(f'stalled_{side}')}"))
        self._jobs += 1
        self._stalled_cycles += int(sum(cycles for name, cycles in metrics.items() if name.startswith("stalled_")))

    def _refuse(self, error: SetupError) -> None:
        env_config(self).link.send(error)
        raise error

    def check_phase(self) -> None:
        if self._jobs >= _ENOUGH_JOBS and not self._stalled_cycles:
            hint = "to waive that, give `skip_checks` both stalled_inputs and stalled_outputs"
            self.logger.error(f"nothing was stalled in {counted(self._jobs, 'job')}; {hint}")
