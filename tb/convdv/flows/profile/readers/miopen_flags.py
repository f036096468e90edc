"""MIOpenDriver's flags: their short and long forms, and their defaults."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from convdv_golden import JobError, did_you_mean, shown


class Flag(NamedTuple):
    """Holds what the driver knows of one flag."""

    letter: str  # its short form, if it has one
    default: str = ""
    fixed: bool = False  # any other value asks for something that a job cannot express


def _irrelevant(**letters: str) -> dict[str, Flag]:
    """Return flags for how the driver runs, or where its data comes from. They leave the problem as it is."""
    return {name: Flag(letter) for name, letter in letters.items()}


_COMMON = {
    "forw": Flag("F", "0"),
    "batchsize": Flag("n", "100"),
    "in_channels": Flag("c", "3"),
    "in_h": Flag("H", "32"),
    "in_w": Flag("W", "32"),
    "pad_h": Flag("p", "0"),
    "pad_w": Flag("q", "0"),
    "pad_val": Flag("r", "0", fixed=True),
    "pad_mode": Flag("z", "default", fixed=True),
    **_irrelevant(iter="i", verify="V", time="t", wall="w", gpualloc="G", tuning_policy=""),
}
CONV_FLAGS = _COMMON | {
    "spatial_dim": Flag("_", "2"),
    "out_channels": Flag("k", "32"),
    "group_count": Flag("g", "1"),
    "in_d": Flag("!", "32"),
    "fil_d": Flag("@", "3"),
    "fil_h": Flag("y", "3"),
    "fil_w": Flag("x", "3"),
    "pad_d": Flag("$", "0"),
    "conv_stride_d": Flag("#", "1"),
    "conv_stride_h": Flag("u", "1"),
    "conv_stride_w": Flag("v", "1"),
    "dilation_d": Flag("^", "1"),
    "dilation_h": Flag("l", "1"),
    "dilation_w": Flag("j", "1"),
    "trans_output_pad_d": Flag("%", "0"),
    "trans_output_pad_h": Flag("Y", "0"),
    "trans_output_pad_w": Flag("X", "0"),
    "mode": Flag("m", "conv"),
    "bias": Flag("b", "0"),
    "in_layout": Flag("I", "NCHW"),
    "out_layout": Flag("O", "NCHW"),
    "fil_layout": Flag("f", "NCHW"),
    "tensor_vect": Flag("Z", "0", fixed=True),
    "vector_length": Flag("L", "1", fixed=True),
    "in_cast_type": Flag("U", "-1", fixed=True),
    "out_cast_type": Flag("T", "-1", fixed=True),
    "wei_cast_type": Flag("R", "-1", fixed=True),
    **_irrelevant(search="s", solution="S", printconv="P", verification_cache="C", dump_output="o"),
    **_irrelevant(in_data="d", weights="e", in_bias="a", dout_data="D", math_type="M", init_output_nan="N"),
}
POOL_FLAGS = _COMMON | {
    "input": Flag(""),
    "win_d": Flag("Z", "3"),
    "win_h": Flag("y", "3"),
    "win_w": Flag("x", "3"),
    "pad_d": Flag("o", "0"),
    "pool_stride_d": Flag("s", "1"),
    "pool_stride_h": Flag("v", "1"),  # the other way round than for a convolution
    "pool_stride_w": Flag("u", "1"),
    "mode": Flag("m", "max"),
    **_irrelevant(index_position="M", index_type="I", print="P", in_data="", out_data="", dump_root=""),
}


def spellings(flags: Mapping[str, Flag]) -> dict[str, str]:
    """Return each flag's name by the words that stand for it, such as `--batchsize` and `-n`."""
    long_forms = {f"--{name}": name for name in flags}
    short_forms = {f"-{flag.letter}": name for name, flag in flags.items() if flag.letter}
    return long_forms | short_forms


def given_flags(words: Sequence[str], flags: Mapping[str, Flag]) -> dict[str, str]:
    """Return the values of a command's flags, by name. As in the driver, the last of a repeated flag counts."""
    names = spellings(flags)
    given = {}
    for word, value in zip_longest(words[::2], words[1::2]):
        if not word.startswith("-"):
            raise JobError(f"expected a flag, not {shown(word)}")
        if word not in names:
            hint = did_you_mean(word, [f"--{name}" for name in flags])
            raise JobError(f"unknown flag {shown(word)}{hint}")
        if value is None or value in names:
            raise JobError(f"{word} lacks its value")
        given[names[word]] = value
    for name, value in given.items():
        if flags[name].fixed and value != flags[name].default:
            raise JobError(f"--{name}: only {flags[name].default} is supported, not {shown(value)}")
    return given


def with_defaults(given: Mapping[str, str], flags: Mapping[str, Flag]) -> dict[str, str]:
    return {name: given.get(name, flag.default) for name, flag in flags.items()}
