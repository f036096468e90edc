"""Tries to prove each mutant that no test caught equivalent."""

import logging

from convdv.core.errors import SetupError, suggest
from convdv.design.description import Instance
from convdv.device.base import Device

from .planting import Planted
from .proof.circuit import Circuit, UnmodelledError
from .proof.miter import Reset, prove_equivalent
from .verdicts import Verdicts

log = logging.getLogger("convdv")


def declared_reset(device: Device, instance: Instance) -> tuple[str, int] | None:
    """Return the adapter's `mutation_reset`, or raise SetupError if it names no input of the instance."""
    if (reset := type(device).mutation_reset) is None:
        return None
    if not (isinstance(reset, tuple | list) and len(reset) == 2 and reset[1] in (0, 1)):
        raise SetupError(f'mutation_reset: must be a port and its active level, such as ("rst_n", 0), not {reset!r}')
    name, level = reset
    pins = [port.name for port in instance.ports if port.direction == "input" and port.width == 1]
    if name not in pins:
        raise SetupError(f"mutation_reset: {instance.module} has no input '{name}'{suggest(str(name), pins)}")
    return name, int(level)


def prove_all(planted: Planted, verdicts: Verdicts, reset: tuple[str, int] | None, seconds: float) -> list[str]:
    """Spend so many seconds on each mutant that is left, and return caveats about those that could not be tried."""
    if not seconds:
        return ["no mutant was tried for equivalence"]
    uncaught = [mutant for mutant in planted.mutants if verdicts.status(mutant.number) in ("survived", "undecided")]
    left = [mutant for mutant in uncaught if verdicts.attempts.get(mutant.number, 0) < seconds]
    if not left:
        return []
    log.info("Trying to prove %d mutants equivalent", len(left))
    try:
        circuit = Circuit(planted.cells, [mutant.switch for mutant in planted.mutants])
    except UnmodelledError as error:
        return [f"no mutant was tried for equivalence, since the proofs cannot model the netlist: {error}"]
    reset_input = None
    if reset:
        port, level = reset
        reset_input = Reset(circuit.inputs[port][0], level)
    for mutant in left:
        method = prove_equivalent(circuit, circuit.inputs[mutant.switch][0], reset_input, seconds)
        verdicts.add_proof(mutant.number, method, seconds)
    return []
