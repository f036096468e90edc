"""Says which keys a failure needs, and from what value, by the jobs around it that fail and that pass."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from .neighbours import DATA, Evidence, key_values

_PERIODS = (2, 4, 8)
_FEWEST_LARGER = 3


class _Rule(NamedTuple):
    text: str
    holds: Callable[[Any], bool]


def trigger(evidence: Evidence) -> str | None:
    """Return in words what all the failing jobs have in common and the passing ones lack, or None without evidence."""
    others = [seen for seen in evidence.observations if seen.varied]
    if not others:
        return None
    failed = sum(bool(seen.result.failure) for seen in others)
    if failed == len(others):
        return f"all {len(others)} jobs around it fail too"

    needs = list(_needed_values(evidence))
    if any(seen.varied == DATA for seen in evidence.passing):
        needs.append("some data")
    count = f"{failed} of {len(others)} jobs around it fail"
    return f"only with {' and '.join(needs)}; {count}" if needs else count


def _needed_values(evidence: Evidence) -> Iterator[str]:
    """Yield a rule for each key whose change alone lets a failing job pass, whatever its data."""
    failing = [key_values(seen.case.job) for seen in evidence.failing]
    failing_jobs = {seen.case.job for seen in evidence.failing}
    for key in failing[0]:
        cured = [seen for seen in evidence.passing if seen.varied == key and seen.case.job not in failing_jobs]
        passing_values = [key_values(seen.case.job).get(key) for seen in cured]
        rules = _rules(key, [values.get(key) for values in failing], passing_values)
        # The best rule sets the most passing jobs apart. Of equals, the first is the simplest.
        scored = [(sum(not rule.holds(value) for value in passing_values), rule) for rule in rules]
        set_apart, best = max(scored, key=lambda pair: pair[0], default=(0, None))
        if best and set_apart:
            yield best.text


def _rules(key: str, failing: Sequence[Any], passing: Sequence[Any]) -> Iterator[_Rule]:
    """Yield the rules that all failing values of a key obey. A bound counts only if the value beside it passes."""
    first = failing[0]
    is_one_value = all(value == first for value in failing)
    equal = _Rule(f"{key} = {str(first).lower()}", lambda value: value == first)
    if not all(type(value) is int for value in (*failing, *passing)):
        if is_one_value:
            yield equal
        elif set(passing) == {None} and None not in failing:  # `key_values` leaves an option out at its default
            yield _Rule(key, lambda value: value is not None)
        return
    low = min(failing)
    high = max(failing)
    if low - 1 in passing:
        yield _Rule(f"{key} >= {low}", lambda value: value >= low)
    # One larger value that passes says little: it may only have lost the output that was wrong.
    if high + 1 in passing and len({value for value in passing if value > high}) >= _FEWEST_LARGER:
        yield equal if is_one_value else _Rule(f"{key} <= {high}", lambda value: value <= high)
    if not is_one_value:
        yield from filter(None, (_remainder_rule(key, failing, period) for period in _PERIODS))


def _remainder_rule(key: str, failing: Sequence[int], period: int) -> _Rule | None:
    remainders = {value % period for value in failing}
    if len(remainders) == 1:
        return _Rule(f"{key} % {period} = {min(remainders)}", lambda value: value % period in remainders)
    if remainders == set(range(1, period)):
        return _Rule(f"{key} % {period} != 0", lambda value: value % period != 0)
    return None
