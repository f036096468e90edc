"""Refuses a header under which the rows could be misread, as when a default would stand in for a misspelt column."""

import re
from collections.abc import Iterator, Sequence

from convdv.flows.profile.arguments import GEMM_ONLY, GEMM_SWITCHES, SHAPE
from convdv_golden import JobError, did_you_mean, shown

from .header import COLUMNS_BY_HEADING, OWN_COLUMNS, Header

# A heading with one of the first words describes the shape whatever its cells hold. With the others it needs sizes.
_SHAPE_SWITCH_WORDS = re.compile(r"pad|transpos|deconv|ceil")
_SHAPE_SIZE_WORDS = re.compile(r"strid|dil|atrous|^rate|group|grp|kernel|filter|batch|channel|depth")
# These head numbers that are no sizes.
_OTHER_NUMBER_WORDS = re.compile(
    r"""(^|[^a-z])(
        id | idx | index | no | nr | number | row | line | rank | year | notes? | comments? | unnamed
        | time | [mun]s | latency | cycles | [gmt]?(flop|mac|op)s? | bytes | params
        | cta | cluster | warps | inst | stages | cc | swizzle
    )($|[^a-z]) | ^\#$""",
    re.VERBOSE,
)
_SIZES = re.compile(r"[(\[]?[0-9]{1,5}([.,]0+)?(\s*[x,*\s]\s*[0-9]{1,5})*[)\]]?")  # such as 3, 3x3 or (3, 3)
_LONGEST_SYMBOL = 2  # a heading as short as `u` or `sh` is likely to be some tool's symbol for a size


def check_header(header: Header, rows: Sequence[Sequence[str]], operation: str | None) -> None:
    """Raise one JobError with all that is wrong, so that one round of edits mends it."""
    columns = [column for column in header.columns if column]
    defaults = header.defaults(operation)
    defaulted = [name for name in SHAPE if name in defaults]
    suspects = list(_suspect_columns(header, rows, defaulted))
    missing = [column for column in _required_columns(header) if column not in columns]

    faults = [f"there are two columns for {name}" for name in dict.fromkeys(columns) if columns.count(name) > 1]
    faults += suspects
    if "stride" in columns and ("stride_h" in columns or "stride_w" in columns):
        faults.append("there are two columns for the stride")
    if missing:
        faults.append(f"there is no column {', '.join(missing)}")
    if not operation and not {"k", "OperationKind"} & {*columns, *missing}:
        faults.append(_no_column_k(has_suspects=bool(suspects)))
    if suspects:
        lacking = f"; the sizes without a column are {', '.join(defaulted)}" if defaulted else ""
        faults.append(f"rename or remove each such column{lacking}")
    if not faults:
        return
    if ("p" in columns or "q" in columns) and "pad_h" in defaulted:
        faults.append("p and q are the output's size, not the padding")
    raise JobError(". ".join(faults).replace("?.", "?"))


def _required_columns(header: Header) -> list[str]:
    required = list(header.sizes)
    if header.is_scale_sim:
        required += ["k", "r", "s"]
        if "stride_h" not in header.columns or "stride_w" not in header.columns:
            required.append("stride")
    return required


def _no_column_k(has_suspects: bool) -> str:
    if has_suspects:  # one of them is likely to be it
        return "there is no column k"
    return (
        "there is no column k, so the operation is unknown; give --operation=transpose for the shapes of "
        "tensors to pack, or pool, conv2d or conv3d"
    )


def _suspect_columns(header: Header, rows: Sequence[Sequence[str]], defaulted: Sequence[str]) -> Iterator[str]:
    """Yield a message for each unknown column that a default might silently stand in for."""
    lacks_common_size = any(name != "g" and not name.startswith("dilation") for name in defaulted)
    unused_names = [name for name in OWN_COLUMNS if name not in (*header.columns, *GEMM_ONLY, *GEMM_SWITCHES)]
    for index, heading in enumerate(header.headings):
        numbers_the_rows = index == 0 and not heading
        if header.columns[index] or heading in header.result_headings or numbers_the_rows:
            continue
        cell = header.cells[index]
        holds_sizes = any(_SIZES.fullmatch(row[index]) for row in rows if index < len(row))
        hint = did_you_mean(heading, unused_names)
        last_word = re.split(r"[^a-z0-9]", heading)[-1]
        may_be_a_size = bool(defaulted) and holds_sizes and not _OTHER_NUMBER_WORDS.search(heading)

        if hint or _SHAPE_SWITCH_WORDS.search(heading) or (holds_sizes and _SHAPE_SIZE_WORDS.search(heading)):
            yield f"unknown column {shown(cell)}{hint}"
        elif index == 0 and COLUMNS_BY_HEADING.get(last_word) in defaulted:
            yield f"column {shown(cell)} has text before its name, such as a log's prefix"
        elif may_be_a_size and (len(heading) <= _LONGEST_SYMBOL or lacks_common_size):
            yield f"unknown column {shown(cell) if cell else index + 1} could hold a size"
