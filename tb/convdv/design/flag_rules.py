"""Keeps the user's flags from switching off a check, and carries the adapter's waivers to the build."""

import re
from collections.abc import Collection, Iterable, Sequence

from convdv.core.errors import SetupError
from convdv.device.base import Device
from convdv.device.checks import is_checked

from .flags import parameter_flags, without_macros

BENCH_MACRO_PREFIX = "CONVDV_"
SIMULATORS_MACROS = ("VERILATOR", "__ICARUS__")  # the bench tells the simulators apart by these
_CHECKS_OF_THE_BUILD = ("assertions_stay_on", "two_state_power_up", "wire_widths")
# Verilator reads -flag as --flag, and --noflag as --no-flag.
_REFUSED = {
    r"--?no-?assert(-case)?|--?no-?stop-fail|--?bbox-unsup": "it switches assertions off",
    r"--?x-initial|--?x-assign|--?x-initial-edge|--?fourstate": "it takes away the random power-up",
    r"\+verilator\+.*": "convdv sets the simulator's arguments",
    r"--?no-?timing|--?timescale-override|--?public-ignore|--?pipe-filter": "it changes the bench's own HDL",
    r"--?diagnostics-sarif(-output)?": "convdv reads Verilator's warnings as text",
    r"--?(prefix|Mdir|o|E|sc|main|binary|build|lint-only|json-only|hierarchical|lib-create|protect-(ids|lib))": (
        "convdv decides what Verilator builds"
    ),
    r"(--?[DU]|\+define(\+.*)?\+)CONVDV_.*": "macros that start with CONVDV_ are the bench's",
}
# A list that also serves other flows often has these. Each is given with the number of words after it.
_OVERRULED = {"top": 1, "top-module": 1, "decorations": 1, "decoration": 0, "no-decoration": 0}
_SAME_AS_OURS = (("x-initial", "unique"), ("x-assign", "unique"))


def usable_flags(flags: Sequence[str], parameters: Collection[str], owner: str) -> list[str]:
    """Return the flags without those that convdv overrules, or raise SetupError for one that would weaken a check.

    Args:
        flags: The user's.
        parameters: The names of those that the configuration or `--param` sets.
        owner: What messages call the adapter.
    """
    usable = []
    waiting = list(flags)
    while waiting:
        flag = waiting.pop(0)
        name = flag.lstrip("-") if flag.startswith("-") else ""
        if name in _OVERRULED:
            del waiting[: _OVERRULED[name]]
        elif (name, *waiting[:1]) in _SAME_AS_OURS:
            del waiting[0]
        elif cause := _refusal(flag, parameters):
            raise SetupError(f"{owner}: remove {flag} from `flags` or from the .f list that has it, since {cause}")
        else:
            usable.append(flag)
    return list(without_macros(usable, SIMULATORS_MACROS))


def _refusal(flag: str, parameters: Collection[str]) -> str | None:
    for pattern, cause in _REFUSED.items():
        if re.fullmatch(pattern, flag, re.DOTALL):
            return cause
    for name in parameter_flags([flag]).values:
        if name in parameters:
            return f"it would go over the value that `configs` or --param gives {name}"
    return None


def waiver_flags(device: Device) -> list[str]:
    """Return a flag for each waived check that changes the build. As flags, they are a part of its key."""
    return [_waiver_flag(check) for check in _CHECKS_OF_THE_BUILD if not is_checked(device, check)]


def is_waived(check: str, flags: Iterable[str]) -> bool:
    """Return whether a build's flags say that the adapter waives the check."""
    assert check in _CHECKS_OF_THE_BUILD, check
    return _waiver_flag(check) in flags


def _waiver_flag(check: str) -> str:
    return f"-D{BENCH_MACRO_PREFIX}SKIP_{check.upper()}"
