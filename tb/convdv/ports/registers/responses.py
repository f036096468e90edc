"""Makes sure that no error response on a register bus goes unnoticed."""

from collections.abc import Iterator
from typing import Any

from cocotbext.axi import AxiResp

from convdv.core.errors import CheckError, waiver_hint


class ErrorResponse:
    """Stands in for a response that is not OKAY, and records whether anyone has looked at its `resp`."""

    def __init__(self, response: Any, description: str) -> None:
        self._response = response
        self.description = description
        self.was_seen = False

    def __getattr__(self, name: str) -> Any:
        self.was_seen |= name == "resp"
        return getattr(self._response, name)

    def __iter__(self) -> Iterator[Any]:
        self.was_seen = True
        return iter(tuple(self._response))

    def __getitem__(self, index: int) -> Any:
        return tuple(self)[index]

    def __bytes__(self) -> bytes:
        return bytes(self._response.data)


class ResponseCheck:
    """Fails a job for an error response, unless the adapter looks at it or waives `error_responses`."""

    def __init__(self, is_on: bool = True) -> None:
        self._is_on = is_on
        self._errors: list[ErrorResponse] = []

    def watched(self, response: Any, access: str, error_name: str | None = None) -> Any:
        """Return what the adapter gets as the response to an access. A transfer that a reset cut short has None."""
        if not self._is_on or response is None or response.resp == AxiResp.OKAY:
            return response
        self._errors.append(ErrorResponse(response, f"the {access} got {error_name or AxiResp(response.resp).name}"))
        return self._errors[-1]

    def require_okay(self, response: Any) -> None:
        """Raise at once for an error, where the caller does not hand the response on to the adapter."""
        if isinstance(response, ErrorResponse) and not response.was_seen:
            response.was_seen = True
            raise CheckError(f"{response.description}; {waiver_hint('error_responses')}", "device_error")

    def require_all_seen(self) -> None:
        """Raise for the first error since the last call whose `resp` no one has looked at."""
        errors, self._errors = self._errors, []
        for error in errors:
            self.require_okay(error)
