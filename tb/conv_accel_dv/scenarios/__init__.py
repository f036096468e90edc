"""Names the things out of the ordinary that tests do to conv_accel. Each ends with a run that must be right."""

from collections.abc import Mapping

from convdv import Scenario

from .faults import ErrorResponse, MidJobReset, SecondStart
from .illegal import BrokenRules
from .races import AbortRace, SetupRace, StartRace, StatusRace
from .random_setups import RandomSetups
from .registers import RegisterAccess, WalkingOne

SCENARIOS: Mapping[str, type[Scenario]] = {
    "registers": RegisterAccess,
    "bit_bash": WalkingOne,
    "reset_mid_job": MidJobReset,
    "bus_error": ErrorResponse,
    "illegal_setup": BrokenRules,
    "start_while_busy": SecondStart,
    "start_race": StartRace,
    "status_race": StatusRace,
    "setup_race": SetupRace,
    "abort": AbortRace,
    "random_setups": RandomSetups,
}
