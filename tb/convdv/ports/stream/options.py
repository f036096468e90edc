"""Matches the options that switch a check of a stream or a reset off with the adapter's waivers."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from convdv.core.errors import SetupError, waiver_hint
from convdv.ports.base import Port
from convdv.ports.pins import ResetPin

from . import InputStream, OutputStream, Stream


class _Option(NamedTuple):
    kind: type[Port]
    name: str
    off: Any  # the value that switches the check off
    check: str


_STREAM_OPTIONS = (
    _Option(OutputStream, "strict", False, "stream_handshakes"),
    _Option(OutputStream, "quiet", None, "surplus_beats"),
    _Option(InputStream, "junk", False, "stream_junk"),
)
# These two decide which tests a device gets, so their waivers do nothing without them.
_TEST_OPTIONS = (
    _Option(Stream, "stalls", False, "stream_stalls"),
    _Option(ResetPin, "mid_job", False, "mid_job_resets"),
)


def as_waived(owner: str, ports: Mapping[str, Port], waived: Collection[str]) -> dict[str, Port]:
    """Return the ports under the adapter's waivers. One holds for the streams with its option, or for all if none has.

    Raises:
        SetupError: An option switches a check off, and the adapter `owner` gives no reason for it.
    """
    for option in (*_STREAM_OPTIONS, *_TEST_OPTIONS):
        if (names := _users(ports, option)) and option.check not in waived:
            raise SetupError(
                f"{owner}.{names[0]}: {option.name}={option.off} switches a check off; {waiver_hint(option.check)}"
            )
    changed = dict(ports)
    for option in _STREAM_OPTIONS:
        if option.check in waived and not _users(ports, option):
            for name, port in changed.items():
                if isinstance(port, Stream) and isinstance(port, option.kind):
                    changed[name] = replace(port, **{option.name: option.off})
    return changed


def _users(ports: Mapping[str, Port], option: _Option) -> list[str]:
    """Return the names of the ports that have the option switched off."""
    return [name for name, port in ports.items() if isinstance(port, option.kind) and not getattr(port, option.name)]
