"""Matches the options that switch a check of a stream off with the adapter's waivers."""

from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from convdv.core.errors import SetupError
from convdv.core.pins import InputStream, OutputStream, ResetPin, Stream, declared
from convdv.device.base import Device
from convdv.device.checks import is_checked, waiver_hint

Kind = TypeVar("Kind", InputStream, OutputStream)


class _Option(NamedTuple):
    kind: type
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


def require_waivers(device: Device) -> None:
    """Raise SetupError for an option that switches a check off, if the adapter gives no reason for it."""
    for option in (*_STREAM_OPTIONS, *_TEST_OPTIONS):
        if (names := _users(device, option)) and is_checked(device, option.check):
            raise SetupError(
                f"{type(device).__name__}.{names[0]}: {option.name}={option.off} switches a check off; "
                f"{waiver_hint(option.check)}"
            )


def streams_as_waived(device: Device, kind: type[Kind]) -> dict[str, Kind]:
    """Return the declared streams. A waiver holds for those that have its option, or for all if none has."""
    changes = {
        option.name: option.off
        for option in _STREAM_OPTIONS
        if option.kind is kind and not is_checked(device, option.check) and not _users(device, option)
    }
    return {name: replace(stream, **changes) for name, stream in declared(device, kind).items()}


def _users(device: Device, option: _Option) -> list[str]:
    declarations: dict[str, Any] = declared(device, option.kind)
    return [name for name, declaration in declarations.items() if not getattr(declaration, option.name)]
