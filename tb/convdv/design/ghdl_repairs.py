"""Corrects the Verilog that GHDL 2 writes, some of which compiles and then computes something else than the VHDL."""

import re

from convdv.core.errors import SetupError

_NET = r"([^\s$;()]+)"
_CORRECTIONS = (
    (r'"([01XZ]+)"', lambda it: f"{len(it[1])}'b{it[1]}"),  # a wide constant comes as a string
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
_CASE = re.compile(r"(^ *\d+'b[01]+: (\w+) <= .*\n)( *endcase)", re.M)
_OTHERS = re.compile(r"select (\w+) <=\n(?:.* when \"[01]+\",\n)*\s*(.*) when others;")
# Names that VHDL allows, and SystemVerilog keeps for itself.
_KEYWORDS = """
    before bind bins bit break buf byte cell chandle checker class clocking config const continue cross design
    disable dist do edge enum event expect export extern final force fork global highz0 highz1 import include input
    inside instance int integer interface join large let local logic matches medium output packed priority program
    rand real ref reg repeat small soft solve static string strong struct super table tagged task this time tri
    union unique var virtual void weak wire within
"""
KEYWORDS = _KEYWORDS.split()
_KEYWORD = re.compile(
    rf"//.*|/\*.*?\*/|^[ (]*(?:input|output|wire|reg)(?= +[\w\[])|(?<![\w$'\\])({'|'.join(KEYWORDS)})\b", re.M
)


def repaired(verilog: str, vhdl: str) -> str:
    """`vhdl` is the same netlist in that language, which has the `others` choices that the Verilog lacks."""
    others = dict(_OTHERS.findall(vhdl))

    def with_default(case: re.Match[str]) -> str:
        if case[2] not in others:
            raise SetupError("this GHDL leaves the `others` choice of a case out of its Verilog; install a newer one")
        return f"{case[1]}      default: {case[2]} <= {_operand(others[case[2]])};\n{case[3]}"

    verilog = _CASE.sub(lambda it: it[0] if it[1].lstrip().startswith("2'b11:") else with_default(it), verilog)
    for pattern, correction in _CORRECTIONS:
        verilog = re.sub(pattern, correction, verilog)
    return _KEYWORD.sub(lambda it: f"\\{it[1]} " if it[1] else it[0], verilog)


def _operand(vhdl: str) -> str:
    if bits := re.fullmatch(r"""["']([01XZ]+)["']""", vhdl):
        return f"{len(bits[1])}'b{bits[1]}"
    if repeated := re.fullmatch(r"\((\d+) downto 0 => '([01XZ])'\)", vhdl):
        return f"{{{int(repeated[1]) + 1}{{1'b{repeated[2]}}}}}"
    return vhdl
