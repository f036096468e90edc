"""How the results of Icarus and Verilator are put together."""

from commands import CHECKOUT
from convdv.config.channel import SimRequest
from convdv.config.sim_config import SimConfig
from convdv.core.results import Failure, Result
from convdv.run import second_simulator


def test_a_partner_that_fails_only_under_verilator_is_not_also_a_pass(tmp_path, monkeypatch):
    def steps(*names):
        return [Result(name, is_step=True) for name in names]

    second_case = [*steps("job-2.1"), Result("job-2")]
    results = {
        "icarus": [*steps("job-1.1", "job-1.2"), Result("job-1"), *second_case],
        "verilator": [*steps("job-1.1"), Result("job-1.2", Failure("mismatch", "wrong")), *second_case],
    }
    monkeypatch.setattr(second_simulator, "simulator_for", lambda sim_config: sim_config.sim)
    request = SimRequest(SimConfig(device=CHECKOUT / "examples/line_buffer/device.py", sim="icarus"), [])
    found = second_simulator.on_both_simulators(request, tmp_path, lambda _, __, sim: (one for one in results[sim]))
    assert [(result.name, result.status) for result in found] == [
        ("job-1.1", "passed"),
        ("job-1.2", "failed"),
        ("job-2.1", "passed"),
        ("job-2", "passed"),
    ]
