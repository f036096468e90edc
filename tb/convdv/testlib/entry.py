"""The one cocotb test, which starts the UVM test that the command has named."""

from typing import Any

import cocotb
import cocotb.simtime
from pyuvm import ConfigDB, uvm_root

from convdv.config.channel import PRECISION_PREFIX, PhasesDone, connect
from convdv.core.errors import SetupError
from convdv.device.adapter import adapter_error
from convdv.uvm.config import EnvConfig
from convdv.uvm.env import BaseTest
from convdv.uvm.logged_errors import watch_for_errors

from .discovery import find_test
from .heartbeat import heartbeat


@cocotb.test()
async def cases(dut: Any) -> None:
    """Run the UVM test that the command has named, and tell the command how it has ended."""
    print(f"{PRECISION_PREFIX}{cocotb.simtime.time_precision}", flush=True)
    logged_errors = watch_for_errors()
    link = connect()
    sim_config = link.request.sim_config
    root = uvm_root()
    config = EnvConfig(sim_config.load_device(), link, logged_errors)
    config.device.dut = dut
    ConfigDB().set(None, "*", "config", config)
    try:
        test = find_test(sim_config.test, sim_config.device) if sim_config.test else BaseTest
        with heartbeat(config):
            await root.run_test(test, keep_singletons=True)
    except Exception as error:
        # Such as a name that the top module lacks, which no job could get past.
        is_building = getattr(root.running_phase, "__name__", "") in ("uvm_build_phase", "uvm_connect_phase")
        if isinstance(error, SetupError):
            link.send(error)
        elif is_building and sim_config.device:
            link.send(adapter_error(sim_config.device, error))
        raise
    if failure := root.uvm_test_top.env.reporter.failure:
        raise AssertionError(failure.summary)  # or the log would end in cocotb's PASS
    if logged_errors:
        raise AssertionError(logged_errors[0])
    link.send(PhasesDone())
