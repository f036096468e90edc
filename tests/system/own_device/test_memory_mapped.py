"""What a memory-mapped adapter hands to the bench. conv_accel stands in for the user's device."""

from commands import CHECKOUT, convdv, entries

ADAPTER = """\
import numpy as np
from conv_accel_dv.device import ConvAccel

class Mine(ConvAccel):
"""


def simulated(methods, folder):
    (folder / "device.py").write_text(ADAPTER + methods)
    flags = ("--device=device.py", f"--rtl={CHECKOUT / 'rtl'}", "--config=tiny", "--count=1", "--out=out", "--no-debug")
    return convdv("sim", "transpose", *flags, cwd=folder)


def test_figures_may_be_numpy_numbers_or_values_of_signals(tmp_path):
    launch = """\
    async def launch(self, job, addresses):
        await super().launch(job, addresses)
        return {"stalls": np.int64(3), "not_in_reset": self.dut.u_harness.rst_no.value, "status": "x", "cycles": 0}
"""
    outcome = simulated(launch, tmp_path)
    assert outcome.status == 0, outcome
    assert entries(tmp_path / "out")[0].items() >= {"stalls": 3, "not_in_reset": 1}.items()
    (entry,) = entries(tmp_path / "out")
    assert (entry["status"], entry["device_status"], entry["device_cycles"]) == ("passed", "x", 0)
    assert entry["cycles"] > 0


def test_a_table_may_not_replace_a_tensor(tmp_path):
    outcome = simulated('    def tables(self, job): return {"x": np.zeros(4, np.int8)}\n', tmp_path)
    assert (outcome.status, "the adapter's table 'x' has the name of a tensor" in outcome.out) == (1, True), outcome
