"""Keeps the user's flags from switching off a check, and carries the adapter's waivers to the build."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from convdv.core.errors import SetupError
from convdv.device.base import Device
from convdv.device.checks import is_checked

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
}
# A list that also serves other flows often has these. Each is given with the number of words after it.
_OVERRULED = {"top": 1, "top-module": 1, "decorations": 1, "decoration": 0, "no-decoration": 0}
_SAME_AS_OURS = (("x-initial", "unique"), ("x-assign", "unique"))
_SIMULATORS_MACROS = ("VERILATOR", "__ICARUS__")  # the bench tells the simulators apart by these


def usable_flags(flags: Sequence[str], parameters: Mapping[str, object], owner: str) -> Iterator[str]:
    """Yield the flags without those that convdv overrules, or raise SetupError for one that would weaken a check."""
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
            yield from _without_simulators_macros(flag)


def _refusal(flag: str, parameters: Mapping[str, object]) -> str | None:
    for pattern, cause in _REFUSED.items():
        if re.fullmatch(pattern, flag):
            return cause
    if re.match(r"(--?[DU]|\+define(\+.*)?\+)CONVDV_", flag):
        return "macros that start with CONVDV_ are the bench's"
    if (setting := re.match(r"--?(?:G|pvalue\+)(\w+)=", flag)) and setting[1] in parameters:
        return f"it would go over the value that `configs` or --param gives {setting[1]}"
    return None


def _without_simulators_macros(flag: str) -> Iterator[str]:
    if flag.startswith("+define+"):
        kept = [macro for macro in flag.split("+")[2:] if macro.partition("=")[0] not in _SIMULATORS_MACROS]
        if any(kept):
            yield "+".join(["+define", *kept])
    elif not ((macro := re.match(r"--?[DU](\w+)", flag)) and macro[1] in _SIMULATORS_MACROS):
        yield flag


def waiver_flags(device: Device) -> list[str]:
    """Return a flag for each waived check that changes the build. As flags, they are a part of its key."""
    return [_waiver_flag(check) for check in _CHECKS_OF_THE_BUILD if not is_checked(device, check)]


def is_waived(check: str, flags: Iterable[str]) -> bool:
    """Return whether a build's flags say that the adapter waives the check."""
    assert check in _CHECKS_OF_THE_BUILD, check
    return _waiver_flag(check) in flags


def _waiver_flag(check: str) -> str:
    return f"-DCONVDV_SKIP_{check.upper()}"
