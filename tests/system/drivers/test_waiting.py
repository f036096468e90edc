"""The time that a device gets after a reset, and that a driver in Python lets pass."""

import pytest

from convdv import ResetPin
from first_failure import first_failure
from system.drivers.engine import small_copy
from system.ports.designs import edit

TIMED_RESET = """\
        from cocotb.simtime import get_sim_time
        from convdv import wait_cycles
        before = get_sim_time("ns") // 10
        await wait_cycles(7)
        raise RuntimeError(f"began in {before:.0f}, waited {get_sim_time('ns') // 10 - before:.0f}")
"""


def test_a_device_is_left_alone_while_it_recovers_from_a_reset(tmp_path):
    began = []
    for recovery in (0, 50):
        folder = tmp_path / str(recovery)
        adapter = small_copy(folder)
        edit(adapter, "active=0)", f"active=0, recovery={recovery})")
        edit(adapter, '        await self.driver.call("engine_init")\n', TIMED_RESET)
        cycle, _, rest = first_failure(adapter, "matmul", folder, count=1).partition("began in ")[2].partition(",")
        assert rest.startswith(" waited 7")
        began.append(int(cycle))
    assert began[1] - began[0] == 50


@pytest.mark.parametrize("recovery", [-1, 1.5, "3"])
def test_a_recovery_is_a_number_of_cycles(recovery):
    with pytest.raises(ValueError, match="recovery must be a whole number"):
        ResetPin("rst", recovery=recovery)
