"""Tries to prove each mutant that no test caught equivalent."""

import logging

from convdv.core.errors import SetupError, suggest
from convdv.design.description import Instance
from convdv.device.base import Device
from convdv.tools.toolchain import yosys

from .planting import Planted
from .proof.circuit import Circuit, UnmodelledError
from .proof.miter import prove
from .verdicts import Verdicts

log = logging.getLogger("convdv")


def declared_reset(device: Device, instance: Instance) -> tuple[str, int] | None:
    if (reset := type(device).mutation_reset) is None:
        return None
    if not (isinstance(reset, tuple | list) and len(reset) == 2 and reset[1] in (0, 1)):
        raise SetupError(f'mutation_reset: must be a port and its active level, such as ("rst_n", 0), not {reset!r}')
    pins = [port.name for port in instance.ports if port.direction == "input" and port.width == 1]
    if reset[0] not in pins:
        raise SetupError(f"mutation_reset: {instance.module} has no input '{reset[0]}'{suggest(str(reset[0]), pins)}")
    return reset[0], int(reset[1])


def prove_all(planted: Planted, verdicts: Verdicts, reset: tuple[str, int] | None, seconds: float) -> list[str]:
    """Returns what it could not try."""
    if not seconds:
        return ["no mutant was tried for equivalence"]
    left = [it for it in planted.mutants if verdicts.status(it.number) in ("survived", "undecided")]
    if not (left := [it for it in left if verdicts.attempts.get(it.number, 0) < seconds]):
        return []
    log.info("Trying to prove %d mutants equivalent", len(left))
    try:
        circuit = Circuit(planted.cells, [mutant.switch for mutant in planted.mutants])
    except UnmodelledError as error:
        return [f"no mutant was tried for equivalence, since the proofs cannot model the netlist: {error}"]
    tool, pin = yosys(), reset and (circuit.inputs[reset[0]][0], reset[1])
    for mutant in left:
        verdicts.add_proof(mutant.number, prove(tool, circuit, circuit.inputs[mutant.switch][0], pin, seconds), seconds)
    return []
