"""MIOpenDriver's flags: their short and long forms, and their defaults."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from convdv_golden import JobError, did_you_mean, shown


class Flag(NamedTuple):
    letter: str
    default: str = ""
    fixed: bool = False  # any other value asks for something that a job cannot express


def _no_matter(**letters: str) -> dict[str, Flag]:
    """Flags for how the driver runs, or where its data comes from. They leave the problem as it is."""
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
    **_no_matter(iter="i", verify="V", time="t", wall="w", gpualloc="G", tuning_policy=""),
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
    **_no_matter(search="s", solution="S", printconv="P", verification_cache="C", dump_output="o"),
    **_no_matter(in_data="d", weights="e", in_bias="a", dout_data="D", math_type="M", init_output_nan="N"),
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
    **_no_matter(index_position="M", index_type="I", print="P", in_data="", out_data="", dump_root=""),
}


def given_flags(words: Sequence[str], flags: Mapping[str, Flag]) -> dict[str, str]:
    """Values by long name. As in the driver, the last of a repeated flag counts."""
    names = {f"--{name}": name for name in flags} | {f"-{it.letter}": name for name, it in flags.items() if it.letter}
    given = {}
    for index in range(0, len(words), 2):
        word, value = words[index], words[index + 1 : index + 2]
        if not word.startswith("-"):
            raise JobError(f"expected a flag, not {shown(word)}")
        if word not in names:
            raise JobError(f"unknown flag {shown(word)}{did_you_mean(word, [f'--{name}' for name in flags])}")
        if not value or value[0] in names:
            raise JobError(f"{word} lacks its value")
        given[names[word]] = value[0]
    for name, text in given.items():
        if flags[name].fixed and text != flags[name].default:
            raise JobError(f"--{name}: only {flags[name].default} is supported, not {shown(text)}")
    return given
