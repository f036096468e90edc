"""Corrects the Verilog that GHDL 2 writes, some of which compiles and then computes something else than the VHDL."""

import re

from convdv.core.errors import SetupError

_NET = r"([^\s$;()]+)"
_CORRECTIONS = (
    (r'"([01XZ]+)"', lambda bits: f"{len(bits[1])}'b{bits[1]}"),  # a wide constant comes as a string
    (r"(= \$signed\(\S+\)) >> ", r"\1 >>> "),
    (rf"= {_NET} ([/%]) {_NET}; // (sdiv|srem)", r"= $signed(\1) \2 $signed(\3);"),
    (
        rf"= {_NET} % {_NET}; // smod",  # its sign is the divisor's
        r"= $signed(\1) % $signed(\2) != 0 && ($signed(\1) < 0) != ($signed(\2) < 0)"
        r" ? $signed(\1) % $signed(\2) + $signed(\2) : $signed(\1) % $signed(\2);",
    ),
    (r"(\w+) <= std_logic_vector\(abs (\S+)\);", r"assign \1 = \2 < 0 ? -\2 : \2;"),
    (r"(\w+) <= (\S+) when (\S+ [<>] \S+) else (\S+);", r"assign \1 = \3 ? \2 : \4;"),
    (r"always @\*\n\s*(.*; // \(isignal\))\n\s*initial\n.*", r"assign \1"),  # or one with a constant never runs
)
_CASE = re.compile(r"(?P<last_choice>^ *\d+'b[01]+: (?P<target>\w+) <= .*\n)(?P<end> *endcase)", re.M)
_OTHERS = re.compile(r"select (\w+) <=\n(?:.* when \"[01]+\",\n)*\s*(.*) when others;")
# Names that VHDL allows, and SystemVerilog keeps for itself.
_KEYWORDS = """
    before bind bins bit break buf byte cell chandle checker class clocking config const continue cross design
    disable dist do edge enum event expect export extern final force fork global highz0 highz1 import include input
    inside instance int integer interface join large let local logic matches medium output packed priority program
    rand real ref reg repeat small soft solve static string strong struct super table tagged task this time tri
    union unique var virtual void weak wire within
"""
# Comments and declarations are matched too, so that they are passed over.
_KEYWORD = re.compile(
    rf"//.*|/\*.*?\*/|^[ (]*(?:input|output|wire|reg)(?= +[\w\[])|(?<![\w$'\\])({'|'.join(_KEYWORDS.split())})\b", re.M
)


def repaired(verilog: str, vhdl: str) -> str:
    """Return the corrected Verilog. `vhdl` is the same netlist, with the `others` choices that the Verilog lacks."""
    others = dict(_OTHERS.findall(vhdl))

    def with_default(case: re.Match[str]) -> str:
        if case["last_choice"].lstrip().startswith("2'b11:"):  # a multiplexer, which lists every choice
            return case[0]
        target = case["target"]
        if target not in others:
            raise SetupError("this GHDL leaves the `others` choice of a case out of its Verilog; install a newer one")
        return f"{case['last_choice']}      default: {target} <= {_operand(others[target])};\n{case['end']}"

    verilog = _CASE.sub(with_default, verilog)
    for pattern, correction in _CORRECTIONS:
        verilog = re.sub(pattern, correction, verilog)
    return _KEYWORD.sub(lambda word: f"\\{word[1]} " if word[1] else word[0], verilog)


def _operand(vhdl: str) -> str:
    if bits := re.fullmatch(r"""["']([01XZ]+)["']""", vhdl):
        return f"{len(bits[1])}'b{bits[1]}"
    if repeated := re.fullmatch(r"\((\d+) downto 0 => '([01XZ])'\)", vhdl):
        return f"{{{int(repeated[1]) + 1}{{1'b{repeated[2]}}}}}"
    return vhdl
